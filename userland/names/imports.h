/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The function of another file that a call leads to. A stack lacks it if it ended in a jump. */
#ifndef NAMES_IMPORTS_H
#define NAMES_IMPORTS_H

#include <gelf.h>

/* The symbol that the call before @return_address imports, or NULL. It lasts as long as @elf. */
const char *imports_find(Elf *elf, uint64_t return_address);

#endif
