// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/imports.h"

#include <stdbool.h>
#include <string.h>

#define X86_CALL 0xe8
#define X86_CALL_SLOT "\xff\x15"
#define X86_JUMP_SLOT "\xff\x25"
#define X86_ENDBR "\xf3\x0f\x1e\xfa"
#define X86_BND 0xf2
#define ARM64_BTI 0xd503245f

static bool read_code(Elf *elf, uint64_t address, void *code, size_t bytes)
{
	GElf_Phdr segment;
	size_t size;
	const char *file = elf_rawfile(elf, &size);

	for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t inside = address - segment.p_vaddr, offset = segment.p_offset + inside;

		if (segment.p_type == PT_LOAD && inside < segment.p_filesz && offset < size &&
		    bytes <= size - offset) {
			memcpy(code, file + offset, bytes);
			return true;
		}
	}
	return false;
}

static int64_t x86_displacement(const uint8_t *bytes)
{
	int32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

/* These return the slot of the global offset table through which the call went, or 0. */
static uint64_t x86_slot(Elf *elf, uint64_t return_address)
{
	uint8_t call[6], stub[11];
	uint64_t target;
	size_t at;

	if (!read_code(elf, return_address - sizeof(call), call, sizeof(call)))
		return 0;
	target = return_address + x86_displacement(call + 2);
	if (!memcmp(call, X86_CALL_SLOT, 2))
		return target;
	if (call[1] != X86_CALL || !read_code(elf, target, stub, sizeof(stub)))
		return 0;
	at = memcmp(stub, X86_ENDBR, 4) ? 0 : 4;
	at += stub[at] == X86_BND;
	if (memcmp(stub + at, X86_JUMP_SLOT, 2) != 0)
		return 0;
	return target + at + 6 + x86_displacement(stub + at + 2);
}

static int64_t sign_extend(uint64_t value, unsigned int bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* The call is a bl, and its stub starts with "adrp x16" and "ldr x17, [x16, #offset]". */
static uint64_t arm64_slot(Elf *elf, uint64_t return_address)
{
	uint64_t at = return_address - 4;
	uint32_t call, stub[2];

	if (!read_code(elf, at, &call, sizeof(call)) || call >> 26 != 0x25)
		return 0;
	at += sign_extend(call, 26) * 4;
	if (read_code(elf, at, stub, sizeof(*stub)) && stub[0] == ARM64_BTI)
		at += 4;
	if (!read_code(elf, at, stub, sizeof(stub)) || (stub[0] & 0x9f00001f) != 0x90000010 ||
	    (stub[1] & 0xffc003ff) != 0xf9400211)
		return 0;
	return (at & ~0xfffULL) +
	       sign_extend((stub[0] >> 5) << 2 | (stub[0] >> 29 & 3), 21) * 4096 +
	       (uint64_t)(stub[1] >> 10 & 0xfff) * 8;
}

static const char *symbol_name(Elf *elf, size_t table, size_t index)
{
	Elf_Scn *section = elf_getscn(elf, table);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!index || !gelf_getshdr(section, &header) ||
	    !gelf_getsym(elf_getdata(section, NULL), index, &symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol.st_name);
}

const char *imports_find(Elf *elf, uint64_t return_address)
{
	Elf_Scn *section = NULL;
	uint64_t slot = 0;
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file))
		return NULL;
	if (file.e_machine == EM_X86_64)
		slot = x86_slot(elf, return_address);
	else if (file.e_machine == EM_AARCH64)
		slot = arm64_slot(elf, return_address);
	while (slot && (section = elf_nextscn(elf, section))) {
		GElf_Rela relocation;
		GElf_Shdr header;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
			if (relocation.r_offset == slot)
				return symbol_name(elf, header.sh_link,
						   GELF_R_SYM(relocation.r_info));
		}
	}
	return NULL;
}
