// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/elf_contents.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

/* @header is each section's in turn. */
#define for_each_section(section, header, file)                                                    \
	for (Elf_Scn *section = elf_nextscn(file, NULL); section && gelf_getshdr(section, header); \
	     section = elf_nextscn(file, section))

const uint8_t *elf_code(Elf *file, uint64_t address, size_t *size)
{
	size_t file_size;
	const char *bytes = elf_rawfile(file, &file_size);
	GElf_Phdr segment;

	for (int i = 0; bytes && gelf_getphdr(file, i, &segment); i++) {
		uint64_t inside = address - segment.p_vaddr, offset = segment.p_offset + inside;

		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    inside < segment.p_filesz && offset < file_size) {
			*size = MIN(segment.p_filesz - inside, file_size - offset);
			return (const uint8_t *)bytes + offset;
		}
	}
	return NULL;
}

bool elf_has_section(Elf *file, const char *name)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(file, &names))
		return false;
	for_each_section(section, &header, file) {
		if (!strcmp(elf_strptr(file, names, header.sh_name) ?: "", name))
			return true;
	}
	return false;
}

/* The name of entry @index of a symbol @table, or NULL after the last. */
static const char *read_symbol(Elf *file, Elf_Scn *table, int index, GElf_Sym *symbol)
{
	GElf_Shdr header;

	if (!gelf_getshdr(table, &header) || !gelf_getsym(elf_getdata(table, NULL), index, symbol))
		return NULL;
	return elf_strptr(file, header.sh_link, symbol->st_name) ?: "";
}

bool elf_defines(Elf *file, const char *pattern)
{
	GElf_Shdr header;
	const char *name;
	GElf_Sym symbol;

	for_each_section(section, &header, file) {
		if (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB)
			continue;
		for (int i = 0; (name = read_symbol(file, section, i, &symbol)); i++)
			if (symbol.st_shndx != SHN_UNDEF && !fnmatch(pattern, name, FNM_EXTMATCH))
				return true;
	}
	return false;
}

const char *elf_relocation(Elf *file, uint64_t slot, uint64_t *address)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	GElf_Rela entry;
	size_t count;

	*address = 0;
	if (elf_getshdrnum(file, &count))
		return NULL;
	/* Most calls go through the PLT, whose few relocations come after all the others. */
	while (count--) {
		Elf_Scn *section = elf_getscn(file, count);
		bool is_wanted = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA;
		Elf_Data *entries = is_wanted ? elf_getdata(section, NULL) : NULL;

		for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
			if (entry.r_offset != slot)
				continue;
			if (GELF_R_SYM(entry.r_info))
				return read_symbol(file, elf_getscn(file, header.sh_link),
						   GELF_R_SYM(entry.r_info), &symbol);
			*address = entry.r_addend;
			return NULL;
		}
	}
	return NULL;
}
