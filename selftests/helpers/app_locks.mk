# SPDX-License-Identifier: GPL-2.0-only
# No frame pointers in any. The plain one has no DWARF or build id and a fixed address, and
# nothing is inlined in the slow one.
STD_LOCKS := $(addprefix $(OUTPUT)/helpers/std_locks,_dwarf _plain _slow)
all: $(STD_LOCKS) $(OUTPUT)/helpers/own_locks_tsan
$(OUTPUT)/helpers/std_locks_dwarf: STD_FLAGS := -O2 -g
$(OUTPUT)/helpers/std_locks_plain: STD_FLAGS := -O2 -no-pie -Wl,--build-id=none
$(OUTPUT)/helpers/std_locks_slow: STD_FLAGS := -O0
$(STD_LOCKS): helpers/std_locks.cc helpers/rival.h
	$(CXX) -std=c++17 -Wall $(STD_FLAGS) -fomit-frame-pointer -I. -o $@ $< -pthread

$(OUTPUT)/helpers/own_locks_tsan: helpers/own_locks.c $(BUILD)/libkontend.a
	$(CC) $(CFLAGS) -O1 -g -fsanitize=thread -Wno-tsan -o $@ $< \
		$(wildcard ../userland/lib/trace/*.c ../userland/os/*.c ../userland/layout/*.c)

# These bind their symbols at the start, as doing so later takes much of a small stack.
all: $(OUTPUT)/helpers/crowd_plain
$(OUTPUT)/helpers/crowd: LDLIBS += -Wl,-z,now
$(OUTPUT)/helpers/crowd_plain: helpers/crowd.c
	$(CC) -O2 $(CFLAGS) -DKONTEND_DISABLE -o $@ $< -Wl,-z,now

# Its waiters are alike, and must not be merged.
$(OUTPUT)/helpers/reused_locks.o: OPTIMIZE := -O0 -g
