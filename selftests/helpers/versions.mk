# SPDX-License-Identifier: GPL-2.0-only
RELEASED := -O2 -g -Wall -Idata/release-0.1 -I.

$(OUTPUT)/helpers/released_client: helpers/released_client.c fixture/fixture.h
	$(CC) $(RELEASED) -o $@ $<

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
all: $(OUTPUT)/helpers/released_client_32
$(OUTPUT)/helpers/released_client_32: helpers/released_client.c fixture/fixture.h
	$(CC) $(RELEASED) -m32 -ffreestanding -nostdlib -static -fno-pie -fno-stack-protector \
		-idirafter /usr/include/x86_64-linux-gnu -o $@ $<
endif

$(OUTPUT)/helpers/other_module: helpers/other_module.c $(wildcard ../uapi/linux/*.h)
	$(CC) $(CFLAGS) -shared -fPIC -o $@ $<
