# SPDX-License-Identifier: LGPL-2.1-or-later
# One file that needs only libc, so that it can be put in any container. It has its own
# unwinder because the program's may be holding a lock when the shim is called.
SHIM := libkontend-pthread.so
SHIM_OBJECTS := $(call objects,shim)

all: $(O)/$(SHIM)
$(SHIM_OBJECTS): PIC := -fPIC

# What the shim needs of glibc is made weak, or musl's loader would refuse to start a program
# with it. Weak symbols are not checked, so the object is first linked as it is.
$(O)/$(SHIM): WHOLE := $(O)/userland/shim/whole
$(O)/$(SHIM): $(SHIM_OBJECTS) $(O)/libkontend.a shim/shim.map shim/rules.mk
	@$(announce) "  LD      $(@F)"
	@$(CC) -r -nostdlib -o $(WHOLE).o $(SHIM_OBJECTS) $(O)/libkontend.a -lgcc_eh -lgcc
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $(WHOLE).so $(WHOLE).o -Wl,-z,defs
	@$$($(CC) -print-prog-name=nm) -u $(WHOLE).o | sed 's/.* //' >$(WHOLE).needs
	@$$($(CC) -print-prog-name=objcopy) --weaken-symbols=$(WHOLE).needs $(WHOLE).o
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(WHOLE).o -static-libgcc -Wl,--no-as-needed \
		-Wl,-soname,$(SHIM),--version-script=shim/shim.map,-z,now,-z,nodelete
