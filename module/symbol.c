// SPDX-License-Identifier: GPL-2.0-only
#include "symbol.h"

#include <linux/string.h>
#include <linux/tracepoint.h>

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
