# SPDX-License-Identifier: GPL-2.0-only
KEEPERS := $(addprefix $(OUTPUT)/helpers/keepers,_musl _static)
all: $(KEEPERS)
$(OUTPUT)/helpers/keepers.o: OPTIMIZE := -O2
$(OUTPUT)/helpers/keepers_musl: KEEPERS_CC := musl-gcc
$(OUTPUT)/helpers/keepers_static: KEEPERS_CC := $(CC) -static
$(KEEPERS): helpers/keepers.c helpers/rival.h
	$(KEEPERS_CC) -O2 -Wall -D_GNU_SOURCE -I. -o $@ $< -pthread
