# SPDX-License-Identifier: GPL-2.0-only
# The second has a fixed address, and no DWARF.
LOCK_HOMES := $(OUTPUT)/helpers/lock_homes $(OUTPUT)/helpers/lock_homes_plain
all: $(LOCK_HOMES)
$(OUTPUT)/helpers/lock_homes: HOMES_FLAGS := -g
$(OUTPUT)/helpers/lock_homes_plain: HOMES_FLAGS := -no-pie
$(LOCK_HOMES): helpers/lock_homes/main.c helpers/rival.h $(OUTPUT)/helpers/lock_homes.so
	$(CC) -O1 -fno-inline -Wall -D_GNU_SOURCE $(HOMES_FLAGS) -I. -o $@ $< -pthread
$(OUTPUT)/helpers/lock_homes.so: helpers/lock_homes/plugin.c
	$(CC) -O1 -Wall -shared -fPIC -o $@ $<
