# SPDX-License-Identifier: GPL-2.0-or-later
# The library, the command and the examples. Run it through the top-level Makefile.

O ?= $(abspath ../build)
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
VERSION := $(shell packaging/version.sh)
SONAME := libkontend.so.0

CFLAGS ?= -O2 -g
PACKAGES := libkmod libbpf libdw libelf zlib libzstd ncursesw libmicrohttpd libcap libutf8proc
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -DKONTEND_VERSION=\"$(VERSION)\" \
	-I$(CURDIR) -I$(CURDIR)/lib/include -I$(abspath ../uapi) \
	-Wall -Wextra -Wno-unused-parameter -Wshadow -Wformat=2 -Wno-format-nonliteral \
	-Wmissing-prototypes -Wstrict-prototypes -Wvla $(if $(WERROR),-Werror) \
	$(filter-out -D_XOPEN_SOURCE% -DUTF8PROC_EXPORTS,$(shell pkg-config --silence-errors --cflags $(PACKAGES)))
COMMAND_LIBS = $(shell pkg-config --libs $(PACKAGES)) -liberty -lm -pthread

# "make -s" names no files.
announce := $(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,echo)

objects = $(patsubst %.c,$(O)/userland/%.o,$(wildcard $(addsuffix /*.c,$(1))))
LIB_OBJECTS := $(call objects,os layout ring lib/device lib/trace)
# All of the command but its front end, which tests link too.
CORE_OBJECTS := $(call objects,util capture file stages analysis names source source/module \
	source/apps source/counters formats formats/html top trigger serve doctor)
CLI_OBJECTS := $(call objects,cli)
EXAMPLES := $(patsubst %.c,$(O)/%,$(wildcard examples/*.c))

.PHONY: all libraries install uninstall print-cflags print-libs
all: $(O)/kontend $(O)/libkontend.so $(EXAMPLES)

libraries:
	@pkg-config --exists $(PACKAGES) || \
		{ echo "some of these libraries are missing: $(PACKAGES); run 'make deps'" >&2; exit 1; }

# -MT, because ccache would write a relative target, which make takes for another file.
$(O)/userland/%.o: %.c Makefile | libraries
	@mkdir -p $(@D)
	@$(announce) "  CC      $<"
	@$(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(PIC) -MMD -MP -MT $@ -c -o $@ $<

$(LIB_OBJECTS): PIC := -fPIC
# These hold the version, which changes with no header.
$(patsubst %.c,$(O)/userland/%.o,$(shell grep -l KONTEND_VERSION */*.c */*/*.c)): ../module/main.c
$(O)/userland/cli/user_locks.o: BASE_CFLAGS += -DLIBDIR=\"$(LIBDIR)\"
# The page's parts are assembled into these with .incbin.
$(call objects,formats/html): $(filter-out %.c,$(wildcard formats/html/*))

$(O)/libkontend.a: $(LIB_OBJECTS)
$(O)/userland/libcore.a: $(CORE_OBJECTS)
$(O)/libkontend.a $(O)/userland/libcore.a:
	@rm -f $@
	@$(AR) qcs $@ $^

$(O)/libkontend.so: $(LIB_OBJECTS) lib/libkontend.map
	@$(announce) "  LD      $(@F)"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $(O)/$(SONAME) $(LIB_OBJECTS) \
		-Wl,-soname,$(SONAME),--version-script=lib/libkontend.map,-z,defs,-z,now,-z,nodelete -static-libgcc
	@ln -sf $(SONAME) $@

$(O)/kontend: $(CLI_OBJECTS) $(O)/userland/libcore.a $(O)/libkontend.a
	@$(announce) "  LD      $(@F)"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBS)

$(EXAMPLES): $(O)/examples/%: $(O)/userland/examples/%.o $(O)/libkontend.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

# Parts with flags or rules of their own.
-include */rules.mk

print-cflags:
	@echo '$(BASE_CFLAGS)'

print-libs:
	@echo '$(COMMAND_LIBS)'

-include $(wildcard $(O)/userland/*/*.d $(O)/userland/*/*/*.d)
