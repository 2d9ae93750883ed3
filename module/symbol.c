// SPDX-License-Identifier: GPL-2.0-only
#include "symbol.h"

#include <linux/string.h>
#include <linux/tracepoint.h>

/* How many symbols kontend_symbol_near() looks at on each side. */
#define MAX_NEIGHBOURS 2048

/* Find the extent and name of the function that holds @ip. This needs CONFIG_KALLSYMS. */
bool kontend_symbol_find(unsigned long ip, struct kontend_text *text, char name[KSYM_SYMBOL_LEN])
{
	unsigned long offset, bytes;
	char *plus;

	sprint_symbol(name, ip);
	plus = strchr(name, '+');
	if (!plus || sscanf(plus, "+%lx/%lx", &offset, &bytes) != 2)
		return false;
	*plus = '\0';
	text->start = ip - offset;
	text->bytes = bytes;
	return true;
}

bool kontend_symbol_extent(unsigned long ip, struct kontend_text *text)
{
	char name[KSYM_SYMBOL_LEN];

	return kontend_symbol_find(ip, text, name);
}

/* Move @text to the function that holds @ip, if there is one. Is that the function @wanted? */
static bool is_function(unsigned long ip, struct kontend_text *text, const char *wanted,
			bool or_copy)
{
	char name[KSYM_SYMBOL_LEN];

	if (!kontend_symbol_find(ip, text, name))
		return false;
	if (or_copy && !strstr(name, ".cold"))
		*strchrnul(name, '.') = '\0';
	return !strcmp(name, wanted);
}

/*
 * Returns the extent of the function @name, which was linked near the exported @neighbour; or an
 * empty one. With @or_copy, a compiler's copy such as "name.isra.0" will do. Having ftrace match a
 * name takes far longer, since it looks up every function of the kernel.
 */
struct kontend_text kontend_symbol_near(const void *neighbour, const char *name, bool or_copy)
{
	struct kontend_text above = { (unsigned long)neighbour }, below = above;
	unsigned int i;

	for (i = 0; i < MAX_NEIGHBOURS; i++) {
		if (is_function(above.start + above.bytes, &above, name, or_copy))
			return above;
		if (is_function(below.start - 1, &below, name, or_copy))
			return below;
	}
	return (struct kontend_text){};
}

struct tracepoint_search {
	const char *name;
	struct tracepoint *found;
};

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct tracepoint_search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

/* Find a tracepoint by name, since not every kernel exports those that the module uses. */
struct tracepoint *kontend_symbol_tracepoint(const char *name)
{
	struct tracepoint_search search = { .name = name };

	for_each_kernel_tracepoint(match_tracepoint, &search);
	return search.found;
}
