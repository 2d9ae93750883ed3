# SPDX-License-Identifier: LGPL-2.1-or-later
# One file that needs only libc, so that it can be put in any container. It has its own
# unwinder because the program's may be holding a lock when the shim is called.
SHIM := libkontend-pthread.so
SHIM_OBJECTS := $(call objects,shim)

all: $(O)/$(SHIM)
$(SHIM_OBJECTS): PIC := -fPIC

$(O)/$(SHIM): $(SHIM_OBJECTS) $(O)/libkontend.a shim/shim.map
	@$(announce) "  LD      $(@F)"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(SHIM_OBJECTS) $(O)/libkontend.a -static-libgcc \
		-Wl,-soname,$(SHIM),--version-script=shim/shim.map,--exclude-libs,ALL \
		-Wl,-z,defs,-z,now,-z,nodelete
