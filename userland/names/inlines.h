/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions that a compiler has inlined, from DWARF. */
#ifndef NAMES_INLINES_H
#define NAMES_INLINES_H

#include <elfutils/libdw.h>

/*
 * The names of up to @capacity functions inlined at @address, innermost first, for the
 * caller to free. Returns how many.
 */
size_t inlines_find(struct Dwarf *dwarf, Dwarf_Addr address, char **functions, size_t capacity);

#endif
