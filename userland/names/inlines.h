/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Inlined functions, and places in the source, from DWARF. */
#ifndef NAMES_INLINES_H
#define NAMES_INLINES_H

#include <elfutils/libdw.h>

struct source_frame {
	char *function; /* for the caller to free; NULL in the frame that is not inlined */
	char *file; /* likewise; NULL if unknown */
	unsigned int line;
};

/*
 * The frames at @address, innermost first: those of inlined functions, and then that of the
 * function that they are in. Returns how many, which is from 1 to @capacity.
 */
size_t inlines_find(struct Dwarf *dwarf, Dwarf_Addr address, struct source_frame *frames,
		    size_t capacity);

#endif
