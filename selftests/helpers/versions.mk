# SPDX-License-Identifier: GPL-2.0-only
# For guest/versions_test.sh.
UAPI := $(wildcard ../uapi/linux/*.h)

$(OUTPUT)/helpers/client_32: helpers/client_32.c fixture/fixture.h $(UAPI)
	$(CC) -O2 $(CFLAGS) -m32 -ffreestanding -nostdlib -static -fno-pie -fno-stack-protector \
		-idirafter /usr/include/x86_64-linux-gnu -o $@ $<

$(OUTPUT)/helpers/other_module: helpers/other_module.c $(UAPI)
	$(CC) -O2 $(CFLAGS) -shared -fPIC -o $@ $<
