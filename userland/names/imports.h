/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The function of another file that a call leads to. A stack lacks it if it ended in a jump. */
#ifndef NAMES_IMPORTS_H
#define NAMES_IMPORTS_H

#include <gelf.h>

/*
 * The symbol that the call before @return_address imports, which lasts as long as @elf. Else NULL,
 * with the address in this file that it calls, or 0, in @target.
 */
const char *imports_find(Elf *elf, uint64_t return_address, uint64_t *target);

#endif
