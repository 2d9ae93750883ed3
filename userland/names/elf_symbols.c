// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/elf_symbols.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

#define MAX_COUNTED 255

/* Of aliases: an exported one, then the fewest leading underscores, then the shortest. */
static uint32_t doubt(const char *name, bool exported)
{
	return !exported << 16 | MIN(strspn(name, "_"), MAX_COUNTED) << 8 |
	       MIN(strcspn(name, "@"), MAX_COUNTED);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct elf_symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->end != b->end)
		return a->end > b->end ? -1 : 1;
	if (a->doubt != b->doubt)
		return a->doubt < b->doubt ? -1 : 1;
	return strcmp(a->name, b->name);
}

static bool read_symbol(Dwfl_Module *module, int index, struct elf_symbol *symbol)
{
	GElf_Word section;
	GElf_Addr start;
	GElf_Sym raw;
	const char *name =
		dwfl_module_getsym_info(module, index, &raw, &start, &section, NULL, NULL);

	if (!name || !*name || !raw.st_size || section == SHN_UNDEF || section == (GElf_Word)-1 ||
	    GELF_ST_TYPE(raw.st_info) == STT_TLS)
		return false;
	*symbol = (struct elf_symbol){
		.start = start,
		.end = start + raw.st_size,
		.name = name,
		.exported = GELF_ST_BIND(raw.st_info) != STB_LOCAL,
	};
	symbol->doubt = doubt(name, symbol->exported);
	return true;
}

void elf_symbols_load(struct elf_symbols *table, Dwfl_Module *module)
{
	int total = dwfl_module_getsymtab(module);
	struct elf_symbol *symbols = xcalloc(MAX(total, 1), sizeof(*symbols));
	size_t count = 0, kept = 0;
	uint64_t reach = 0;

	for (int i = 0; i < total; i++)
		count += read_symbol(module, i, &symbols[count]);
	qsort(symbols, count, sizeof(*symbols), compare_symbols);
	for (size_t i = 0; i < count; i++) {
		if (kept && symbols[kept - 1].start == symbols[i].start &&
		    symbols[kept - 1].end == symbols[i].end)
			continue;
		reach = MAX(reach, symbols[i].end);
		symbols[kept] = symbols[i];
		symbols[kept++].reach = reach;
	}
	*table = (struct elf_symbols){ symbols, kept };
}

void elf_symbols_clear(struct elf_symbols *table)
{
	free(table->symbols);
	*table = (struct elf_symbols){ 0 };
}

const struct elf_symbol *elf_symbols_find(const struct elf_symbols *table, uint64_t address)
{
	size_t above = 0;

	for (size_t left = table->count; left;) {
		size_t half = left / 2;

		if (table->symbols[above + half].start <= address) {
			above += half + 1;
			left -= half + 1;
		} else {
			left = half;
		}
	}
	while (above-- && address < table->symbols[above].reach) {
		if (address < table->symbols[above].end)
			return &table->symbols[above];
	}
	return NULL;
}
