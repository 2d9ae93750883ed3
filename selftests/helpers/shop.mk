# SPDX-License-Identifier: GPL-2.0-only
# The second is not position-independent, and only its inode identifies it.
SHOPS := $(OUTPUT)/helpers/shop $(OUTPUT)/helpers/shop_plain
all: $(SHOPS)
$(OUTPUT)/helpers/shop_plain: SHOP_FLAGS := -no-pie -Wl,--build-id=none
$(SHOPS): helpers/shop.cc fixture/fixture.h
	$(CXX) -O0 -Wall -fno-exceptions -fno-omit-frame-pointer -I. $(SHOP_FLAGS) -o $@ $< \
		-pthread -Wl,--as-needed
