# SPDX-License-Identifier: GPL-2.0-only
# Builds the test programs with the kernel's lib.mk. Run it through the top-level Makefile.
#
#   guest/*_test.{c,sh}   need the module, and run in QEMU
#   long/*_test.{c,sh}    the same, for check-all alone
#   host/*_test.{c,sh}    need no module, and run here
#   helpers/*.c, bench/*.c   programs that they and the benchmarks call

BUILD ?= $(abspath ../build)
KSELFTEST := $(shell tools/fetch-source.sh)/tools/testing/selftests
override OUTPUT := $(BUILD)/selftests

TEST_GEN_PROGS := $(basename $(wildcard guest/*_test.c long/*_test.c host/*_test.c))
TEST_GEN_FILES := $(basename $(wildcard helpers/*.c bench/*.c))
ARCHIVES := $(BUILD)/userland/libcore.a $(BUILD)/libkontend.a
# lib.mk rebuilds when these change, and keeps them off the command line.
LOCAL_HDRS := $(wildcard */*.h ../uapi/linux/*.h) $(ARCHIVES)

# lib.mk defines _GNU_SOURCE itself, and the harness's macros trip these warnings.
UNWANTED := -D_GNU_SOURCE -Wshadow -Wextra -Wmissing-prototypes
CFLAGS := -O2 -g $(filter-out $(UNWANTED),$(shell $(MAKE) -s -C ../userland print-cflags)) \
	-I$(CURDIR) -isystem $(KSELFTEST)
LDLIBS := $(ARCHIVES) -Wl,--as-needed $(shell $(MAKE) -s -C ../userland print-libs)
$(shell mkdir -p $(addprefix $(OUTPUT)/,guest long host helpers bench))

include $(KSELFTEST)/lib.mk

# Programs with flags or rules of their own.
-include helpers/*.mk

# All that a guest of another architecture runs.
.PHONY: guest-programs
guest-programs: $(filter $(OUTPUT)/guest/%,$(TEST_GEN_PROGS)) $(OUTPUT)/helpers/contend
