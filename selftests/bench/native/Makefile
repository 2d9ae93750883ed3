# SPDX-License-Identifier: GPL-2.0-only
# Builds the module's tables, ring and stack walk for user space, with the program that times them.
BUILD ?= $(abspath ../../../build)
TOP := $(abspath ../../..)
OUTPUT := $(BUILD)/selftests/native

MODULE_SOURCES := recorder/table.c recorder/fold.c recorder/add_wait.c recorder/ring.c \
	describe/frame_cache.c sleeper_table.c
# These are empty, since kernel.h has all that the sources need of them.
HEADERS := $(addprefix $(OUTPUT)/, asm/local.h asm/unwind.h $(addprefix linux/,atomic.h hash.h \
	instruction_pointer.h irq_work.h jiffies.h kallsyms.h kref.h log2.h minmax.h module.h \
	moduleparam.h mutex.h percpu.h random.h rcupdate.h sched.h sched/task_stack.h string.h \
	topology.h vmalloc.h wait.h workqueue.h))
CFLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -fno-strict-aliasing -Wall $(if $(WERROR),-Werror) \
	-I$(OUTPUT) -I$(TOP)/module -I$(TOP)/uapi -include $(CURDIR)/kernel.h

.PHONY: all print-cflags
all: $(HEADERS)
	$(CC) $(CFLAGS) -o $(OUTPUT)/hot_paths hot_paths.c made_up_stacks.c \
		$(addprefix $(TOP)/module/,$(MODULE_SOURCES)) -pthread

print-cflags: $(HEADERS)
	@echo $(CFLAGS)

$(HEADERS):
	@mkdir -p $(@D) && touch $@
