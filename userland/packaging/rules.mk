# SPDX-License-Identifier: GPL-2.0-or-later
# Installing and removing all but the module, with or without dpkg.

DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions
EXAMPLEDIR ?= $(DATADIR)/doc/kontend/examples
GENERATED := $(O)/userland/packaging

GENERATE := $(GENERATED)/generate

TEMPLATES := $(wildcard packaging/*.in packaging/*/*.in)
HEADERS := $(wildcard lib/include/kontend/*.h)
UAPI_HEADERS := $(wildcard ../uapi/linux/*.h)
UNITS := kontend-serve.service kontend-flight.service

$(GENERATE).o: ../module/main.c
$(GENERATE): $(GENERATE).o $(GENERATED)/reference.o $(filter-out %/cli/main.o,$(CLI_OBJECTS)) \
		$(O)/userland/libcore.a $(O)/libkontend.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBS)

.PHONY: reference templates manpages uninstall
reference: $(GENERATE)
	@$(GENERATE) manual >$(GENERATED)/subcommands.rst

# The templates are filled in every time, since the directories may have changed.
templates: $(GENERATE)
	@$(GENERATE) shell >$(GENERATED)/tables.sh
	@for template in $(TEMPLATES); do \
		sed $(foreach name,VERSION BINDIR LIBDIR INCLUDEDIR,-e 's|@$(name)@|$($(name))|g') \
			-e '/@TABLES@/{r $(GENERATED)/tables.sh' -e 'd;}' \
			$$template >$(GENERATED)/$$(basename $$template .in) || exit; \
	done

# Sphinx writes the manual's reference pages, and the generator a page for each subcommand.
manpages: $(GENERATE)
	@command -v sphinx-build >/dev/null || \
		{ echo "the man pages need Sphinx; run 'make deps'" >&2; exit 1; }
	@sphinx-build -q -b man -d $(O)/doctrees -D version=$(VERSION) ../Documentation $(GENERATED)/man
	@cd $(GENERATED)/man && ../generate man

install: all templates manpages
	install -Dm755 -t $(DESTDIR)$(BINDIR) $(O)/kontend
	install -Dm644 -t $(DESTDIR)$(LIBDIR) $(O)/libkontend.a $(O)/libkontend-pthread.so
	install -m644 $(O)/$(SONAME) $(DESTDIR)$(LIBDIR)/libkontend.so.$(VERSION)
	ln -sf libkontend.so.$(VERSION) $(DESTDIR)$(LIBDIR)/$(SONAME)
	ln -sf $(SONAME) $(DESTDIR)$(LIBDIR)/libkontend.so
	install -Dm644 -t $(DESTDIR)$(LIBDIR)/pkgconfig $(GENERATED)/kontend.pc
	install -Dm644 -t $(DESTDIR)$(INCLUDEDIR)/kontend $(HEADERS)
	install -Dm644 -t $(DESTDIR)$(INCLUDEDIR)/linux $(UAPI_HEADERS)
	install -Dm644 -t $(DESTDIR)$(EXAMPLEDIR) $(wildcard examples/*.c examples/*.cc)
	install -Dm644 -t $(DESTDIR)$(EXAMPLEDIR)/module ../module/example/Kbuild ../module/example/*.c
	install -Dm644 -t $(DESTDIR)$(UNITDIR) $(addprefix $(GENERATED)/,$(UNITS))
	install -Dm644 $(GENERATED)/bash $(DESTDIR)$(DATADIR)/bash-completion/completions/kontend
	install -Dm644 $(GENERATED)/zsh $(DESTDIR)$(ZSHDIR)/_kontend
	for page in $(GENERATED)/man/*; do \
		install -Dm644 -t $(DESTDIR)$(DATADIR)/man/man$${page##*.} $$page || exit; \
	done
	@[ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || ldconfig

uninstall:
	rm -f $(DESTDIR)$(BINDIR)/kontend $(DESTDIR)$(LIBDIR)/pkgconfig/kontend.pc
	rm -f $(addprefix $(DESTDIR)$(LIBDIR)/libkontend,.a .so .so.* -pthread.so)
	rm -f $(addprefix $(DESTDIR)$(INCLUDEDIR)/linux/,$(notdir $(UAPI_HEADERS)))
	rm -f $(addprefix $(DESTDIR)$(UNITDIR)/,$(UNITS))
	rm -f $(DESTDIR)$(DATADIR)/bash-completion/completions/kontend $(DESTDIR)$(ZSHDIR)/_kontend
	rm -f $(addprefix $(DESTDIR)$(DATADIR)/man/man?/,kontend.? kontend-*.? libkontend.3)
	rm -rf $(DESTDIR)$(INCLUDEDIR)/kontend $(DESTDIR)$(DATADIR)/doc/kontend
	@[ -n "$(DESTDIR)" ] || [ "$$(id -u)" != 0 ] || ldconfig
