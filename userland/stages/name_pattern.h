/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The name of a lock or a function, as people type or paste it. It matches in any letter case,
 * as a shell pattern or as a run of the name's parts, less any index, offset or template
 * arguments. So "mmap_lock" finds "mm.mmap_lock", and "Basket::add" finds "shop::Basket<int>::add".
 */
#ifndef STAGES_NAME_PATTERN_H
#define STAGES_NAME_PATTERN_H

#include <stdbool.h>

struct name_pattern {
	char *typed;
	char *bare; /* without what C, a stack trace or our own table puts around a name */
	/* private: */
	const char *list;
	bool had_offset;
};

/*
 * Fill @pattern from the item at *@rest of the comma-separated @list, which it borrows, and
 * advance *@rest. Returns false if no item is left.
 */
bool name_pattern_parse(struct name_pattern *pattern, const char *list, const char **rest,
			bool is_function);
void name_pattern_clear(struct name_pattern *pattern);

bool name_pattern_matches(const struct name_pattern *pattern, const char *name);

#endif
