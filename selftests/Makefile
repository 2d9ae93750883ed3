# SPDX-License-Identifier: GPL-2.0-only
# Builds the test programs. Run it through the top-level Makefile.
#
#   guest/*_test.{c,sh}   need the module, and run in QEMU
#   host/*_test.{c,sh}    need no module, and run here
#   long/*_test.{c,sh}    run only where places.sh names them
#   helpers/*.c           programs that they call
#   bench/*.c             programs that the benchmarks call

BUILD ?= $(abspath ../build)
KSELFTEST := $(shell tools/fetch-source.sh)/tools/testing/selftests
OUTPUT := $(BUILD)/selftests

programs = $(addprefix $(OUTPUT)/,$(basename $(wildcard $(1))))
TEST_PROGRAMS := $(call programs,guest/*_test.c long/*_test.c host/*_test.c)
HELPER_PROGRAMS := $(call programs,helpers/*.c)
BENCH_PROGRAMS := $(call programs,bench/*.c)
ARCHIVES := $(BUILD)/userland/libcore.a $(BUILD)/libkontend.a

# The harness's macros trip these warnings.
UNWANTED := -Wshadow -Wextra -Wmissing-prototypes
CFLAGS := $(filter-out $(UNWANTED),$(shell $(MAKE) -s -C ../userland print-cflags)) \
	-I$(CURDIR) -isystem $(KSELFTEST)
LDLIBS := -Wl,--as-needed $(shell $(MAKE) -s -C ../userland print-libs)
$(shell mkdir -p $(addprefix $(OUTPUT)/,guest long host helpers bench))

.PHONY: all benches guest-programs
all: $(TEST_PROGRAMS) $(HELPER_PROGRAMS)
benches: all $(BENCH_PROGRAMS)
# All that a guest of another architecture runs.
guest-programs: $(filter $(OUTPUT)/guest/%,$(TEST_PROGRAMS)) $(OUTPUT)/helpers/contend

# The harness's assertions take several times longer to optimize than to compile.
OPTIMIZE := -O2 -g
$(TEST_PROGRAMS:=.o): OPTIMIZE := -O0

$(OUTPUT)/%.o: %.c Makefile
	$(CC) $(OPTIMIZE) $(CFLAGS) -MMD -MP -MT $@ -c -o $@ $<

.SECONDARY:
$(OUTPUT)/%: $(OUTPUT)/%.o $(ARCHIVES)
	$(CC) -o $@ $^ $(LDLIBS)

# Programs with flags or rules of their own.
-include helpers/*.mk
-include $(wildcard $(OUTPUT)/*/*.d)
