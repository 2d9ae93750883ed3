# SPDX-License-Identifier: GPL-2.0-only
# For host/instrumenting_test.sh. The threads test is built with ThreadSanitizer twice: with
# the library's sources, and as a user would, against the library as it is.
INSTRUMENTED := $(OUTPUT)/helpers/instrumented
SHARED_LIBRARY := -L$(BUILD) -Wl,-rpath,$(BUILD) -lkontend
THREADS_TEST := host/trace_threads_test.c

all: $(addprefix $(INSTRUMENTED)/,steps loader plugin.so static_plugin.so tsan_library tsan_program)

$(INSTRUMENTED):
	mkdir -p $@

$(INSTRUMENTED)/steps $(INSTRUMENTED)/loader: $(INSTRUMENTED)/%: helpers/instrumented/%.c \
		$(ARCHIVES) | $(INSTRUMENTED)
	$(CC) $(OPTIMIZE) $(CFLAGS) -o $@ $< $(BUILD)/libkontend.a

$(INSTRUMENTED)/plugin.so: LIBRARY := $(SHARED_LIBRARY)
$(INSTRUMENTED)/static_plugin.so: LIBRARY := $(BUILD)/libkontend.a
$(INSTRUMENTED)/%.so: helpers/instrumented/plugin.c $(ARCHIVES) | $(INSTRUMENTED)
	$(CC) $(OPTIMIZE) $(CFLAGS) -shared -fPIC -o $@ $< $(LIBRARY)

$(INSTRUMENTED)/tsan_library: SOURCES := $(wildcard ../userland/lib/trace/*.c)
$(INSTRUMENTED)/tsan_%: $(THREADS_TEST) host/trace_memory.h $(BUILD)/libkontend.a | $(INSTRUMENTED)
	$(CC) $(CFLAGS) -O1 -g -fsanitize=thread -Wno-tsan -o $@ $< $(SOURCES) $(BUILD)/libkontend.a
