/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The symbols of the kernel and of its modules, as modules come and go. */
#ifndef NAMES_KALLSYMS_H
#define NAMES_KALLSYMS_H

#include <stdbool.h>
#include <stdint.h>

struct kallsyms;

/* Its strings last until kallsyms_end_period(). */
struct kernel_symbol {
	const char *name; /* without the compiler's suffixes */
	const char *module; /* "" for the kernel itself */
	uint64_t offset; /* of the address that was asked about */
	uint64_t extent; /* up to the next symbol: its size, and any padding */
	bool text;
};

/* Read kallsyms, modules and vmallocinfo in @proc. Warns if there are no addresses. */
struct kallsyms *kallsyms_new(const char *proc);
void kallsyms_free(struct kallsyms *kallsyms);

/* These return true if some answers may have changed. */
bool kallsyms_refresh(struct kallsyms *kallsyms);
/* Forget the modules that went before the previous call. */
bool kallsyms_end_period(struct kallsyms *kallsyms);

/* False if no symbol holds @address, or if two modules have held it lately. */
bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol);
/* The same for a per-CPU variable; @address is without its CPU's offset. */
bool kallsyms_find_percpu(const struct kallsyms *kallsyms, uint64_t address,
			  struct kernel_symbol *symbol);
/* Is @address in the scheduler's section, which also has the sleeping locks' functions? */
bool kallsyms_in_scheduler(const struct kallsyms *kallsyms, uint64_t address);

#endif
