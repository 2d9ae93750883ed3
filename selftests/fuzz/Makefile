# SPDX-License-Identifier: GPL-2.0-only
# Builds userland again with clang's sanitizers, and links each *_fuzz.c to it. run.sh calls it.
# With REPLAY=1 it builds sooner, for running known inputs alone.

O := $(BUILD)/$(if $(REPLAY),replay,fuzz)
USERLAND := $(abspath ../../userland)
# Warnings are the ordinary build's and the linters' business.
SANITIZE := $(if $(REPLAY),-O0,-O1 -g -fsanitize=fuzzer-no-link) \
	-fsanitize=address,undefined -fno-sanitize-recover=all -w
FLAGS := $(SANITIZE) $(shell $(MAKE) -s -C $(USERLAND) print-cflags) -I$(abspath ..)
LIBS := $(shell $(MAKE) -s -C $(USERLAND) print-libs)

CLI := $(patsubst $(USERLAND)/%.c,$(O)/userland/%.o,$(wildcard $(USERLAND)/cli/*.c))
PRODUCT := $(filter-out %/main.o,$(CLI)) $(O)/userland/libcore.a $(O)/libkontend.a
# No input may lead to this machine's own kernel.
FORBIDDEN := kontend_open module_load module_autoload module_unload
GUARD := $(foreach name,$(FORBIDDEN),-Wl,--wrap=$(name),--defsym=__wrap_$(name)=fuzz_forbidden)
# Nor are the programs that an input names read: that is slow, and other libraries' work.
GUARD += $(foreach name,elf_begin dwfl_report_elf,-Wl,--wrap=$(name),--defsym=__wrap_$(name)=fuzz_nothing)

.PHONY: all product
all: $(patsubst %.c,$(O)/%,$(wildcard *_fuzz.c)) $(if $(REPLAY),,$(O)/make_capture $(O)/script_capture)

product:
	@$(MAKE) -C $(USERLAND) O=$(O) CC=clang CFLAGS='$(SANITIZE)' $(PRODUCT)

$(PRODUCT): product ;

$(O)/%_fuzz: %_fuzz.c fuzz.c fuzz.h $(PRODUCT)
	clang $(FLAGS) -fsanitize=fuzzer $(GUARD) -o $@ $< fuzz.c $(PRODUCT) $(LIBS)

$(O)/%_capture: ../helpers/%_capture.c $(PRODUCT)
	clang $(FLAGS) -o $@ $< $(filter %.a,$^) $(LIBS)
