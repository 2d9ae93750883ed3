/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kernel symbols in the order of their addresses, with the best name for each address. */
#ifndef NAMES_SYMBOL_TABLE_H
#define NAMES_SYMBOL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbol {
	uint64_t start;
	uint64_t end;
	uint32_t name; /* these two are offsets into the table's text */
	uint32_t module;
	uint8_t doubt; /* the lowest wins among symbols at one address */
	bool text;
};

/* All zeros is an empty table. */
struct symbol_table {
	struct symbol *symbols;
	size_t count;
	size_t capacity;
	char *text;
	size_t text_used;
	size_t text_capacity;
};

/* Returns the offset of the copy, which is never 0. */
uint32_t symbol_table_add_text(struct symbol_table *table, const char *text);
/* @type is the letter that kallsyms gives. Cuts the compiler's suffix off @name. */
void symbol_table_add(struct symbol_table *table, uint64_t address, char type, char *name,
		      uint32_t module);
/* Sort, keep one symbol for each address, and let each end where the next starts. */
void symbol_table_finish(struct symbol_table *table);
void symbol_table_clear(struct symbol_table *table);

/* Of a finished table: the last symbol that starts at or before @address, or NULL. */
struct symbol *symbol_table_floor(const struct symbol_table *table, uint64_t address);
/* The function or variable that holds @address, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

#endif
