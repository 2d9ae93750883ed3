# SPDX-License-Identifier: GPL-2.0-only
# None has frame pointers. musl's own code has no call frame information either.
FUTEX_LOCKS := $(addprefix $(OUTPUT)/helpers/futex_locks,_static _musl _musl_static _debug_frame .so)
all: $(FUTEX_LOCKS)
$(OUTPUT)/helpers/futex_locks_static: FUTEX_CC := $(CC) -static -s -DSTATIC
$(OUTPUT)/helpers/futex_locks_musl: FUTEX_CC := musl-gcc
$(OUTPUT)/helpers/futex_locks_musl_static: FUTEX_CC := musl-gcc -static -DSTATIC
$(OUTPUT)/helpers/futex_locks_debug_frame: FUTEX_CC := $(CC) -g -fno-asynchronous-unwind-tables
$(OUTPUT)/helpers/futex_locks.so: FUTEX_CC := $(CC) -shared -fPIC
$(FUTEX_LOCKS): helpers/futex_locks.c helpers/rival.h
	$(FUTEX_CC) -O2 -Wall -D_GNU_SOURCE -I. -o $@ $< -pthread
