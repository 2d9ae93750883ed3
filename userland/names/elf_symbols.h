/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A program's functions and variables by their addresses, each under its most public name. */
#ifndef NAMES_ELF_SYMBOLS_H
#define NAMES_ELF_SYMBOLS_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>

struct elf_symbol {
	uint64_t start; /* as its module has it */
	uint64_t end;
	uint64_t reach; /* the highest end of this symbol and those before it */
	const char *name; /* mangled; it lasts as long as the module */
	uint32_t doubt; /* the lowest wins among aliases */
	bool exported;
};

/* All zeros is an empty table. */
struct elf_symbols {
	struct elf_symbol *symbols;
	size_t count;
};

void elf_symbols_load(struct elf_symbols *table, Dwfl_Module *module);
void elf_symbols_clear(struct elf_symbols *table);
/* The innermost symbol that holds @address, or NULL. */
const struct elf_symbol *elf_symbols_find(const struct elf_symbols *table, uint64_t address);

#endif
