// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/symbol_table.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

enum {
	DOUBT_UNDERSCORE = 1,
	DOUBT_KEY = 2, /* a lock_class_key, which takes no space without lockdep */
	DOUBT_MARKER = 4, /* a section's bound, or otherwise no variable's name */
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static bool ends_with(const char *text, const char *end)
{
	size_t length = strlen(text), end_length = strlen(end);

	return length >= end_length && !strcmp(text + length - end_length, end);
}

static uint8_t doubt(const char *name, bool text)
{
	static const char *const starts[] = { "__start_", "__stop_", "__end_", "__key",
					      "_sdata",	  "_edata",  "_end" };
	static const char *const ends[] = { "_start", "_begin", "_stop", "_end" };

	if (!*name)
		return DOUBT_MARKER;
	if (text)
		return *name == '_' || !strcmp(name, "init_module") ||
		       !strcmp(name, "cleanup_module");
	if (*name != '_')
		return ends_with(name, "_key") || ends_with(name, "_keys") ? DOUBT_KEY : 0;
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (starts_with(name, starts[i]))
			return DOUBT_MARKER;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (ends_with(name, ends[i]))
			return DOUBT_MARKER;
	return DOUBT_UNDERSCORE;
}

uint32_t symbol_table_add_text(struct symbol_table *table, const char *text)
{
	size_t size = strlen(text) + 1, offset = table->text_used ?: 1;

	table->text = xgrow(table->text, &table->text_capacity, offset + size, 1);
	memcpy(table->text + offset, text, size);
	table->text_used = offset + size;
	return offset;
}

void symbol_table_add(struct symbol_table *table, uint64_t address, char type, char *name,
		      uint32_t module)
{
	bool text = strchr("tTwW", type);

	/* No C name has a dot: what follows is .isra.0, .cold, or a static's number. */
	*strchrnul(name, '.') = '\0';
	table->symbols =
		xgrow(table->symbols, &table->capacity, table->count + 1, sizeof(struct symbol));
	table->symbols[table->count++] = (struct symbol){
		.start = address,
		.name = symbol_table_add_text(table, name),
		.module = module,
		.doubt = doubt(name, text),
		.text = text,
	};
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return a->name < b->name ? -1 : a->name > b->name;
}

void symbol_table_finish(struct symbol_table *table)
{
	struct symbol *symbols = table->symbols;
	size_t kept = 0;

	for (size_t i = 1; i < table->count; i++) {
		if (symbols[i - 1].start > symbols[i].start) {
			qsort(symbols, table->count, sizeof(*symbols), compare_symbols);
			break;
		}
	}
	for (size_t i = 0; i < table->count; i++) {
		if (!kept || symbols[kept - 1].start != symbols[i].start)
			symbols[kept++] = symbols[i];
		else if (symbols[i].doubt < symbols[kept - 1].doubt)
			symbols[kept - 1] = symbols[i];
	}
	table->count = kept;
	for (size_t i = 0; i < kept; i++)
		symbols[i].end = symbols[i + 1 < kept ? i + 1 : i].start;
}

struct symbol *symbol_table_floor(const struct symbol_table *table, uint64_t address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &table->symbols[low - 1] : NULL;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *found = symbol_table_floor(table, address);

	return found && address < found->end && found->doubt < DOUBT_MARKER ? found : NULL;
}

void symbol_table_clear(struct symbol_table *table)
{
	free(table->symbols);
	free(table->text);
}
