/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding things in the kernel by exported means. Finding a tracepoint needs process context. */
#ifndef KONTEND_SYMBOL_H
#define KONTEND_SYMBOL_H

#include <linux/kallsyms.h>

struct kontend_text {
	unsigned long start;
	unsigned long bytes;
};

static __always_inline bool kontend_text_has(const struct kontend_text *text, unsigned long ip)
{
	return ip - text->start < text->bytes;
}

bool kontend_symbol_find(unsigned long ip, struct kontend_text *text, char name[KSYM_SYMBOL_LEN]);
bool kontend_symbol_extent(unsigned long ip, struct kontend_text *text);
struct kontend_text kontend_symbol_near(const void *neighbour, const char *name, bool or_copy);
struct tracepoint *kontend_symbol_tracepoint(const char *name);

#endif
