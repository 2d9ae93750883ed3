# SPDX-License-Identifier: GPL-2.0-or-later
# Installing and removing all but the module, with or without dpkg.

DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions
EXAMPLEDIR ?= $(DATADIR)/doc/kontend/examples
GENERATED := $(O)/userland/packaging

# What the shells offer as values. Subcommands, options and keys they take from --help.
SORTS := wait count mean p50 p99 max spin blocked
FORMATS := pprof contention folded chrome json csv html
TYPES := spinlock rwlock rwlock:R rwlock:W mutex rwsem rwsem:R rwsem:W percpu-rwsem \
	percpu-rwsem:R percpu-rwsem:W rt-mutex semaphore user pthread-mutex pthread-spinlock \
	pthread-rwlock pthread-rwlock:R pthread-rwlock:W

TEMPLATES := $(wildcard packaging/*.in packaging/*/*.in)
HEADERS := $(wildcard lib/include/kontend/*.h)
UAPI_HEADERS := $(wildcard ../uapi/linux/*.h)
UNITS := kontend-serve.service kontend-flight.service

.PHONY: templates manpages uninstall
# Every time, since the directories may differ from the last.
templates:
	@mkdir -p $(GENERATED)
	@for template in $(TEMPLATES); do \
		sed $(foreach name,VERSION BINDIR LIBDIR INCLUDEDIR SORTS FORMATS TYPES, \
			-e 's|@$(name)@|$($(name))|g') \
			$$template >$(GENERATED)/$$(basename $$template .in) || exit; \
	done

manpages: $(O)/kontend
	@packaging/build-manpages.sh $(O) $(GENERATED)/man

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
