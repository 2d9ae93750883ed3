/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a program's file holds by itself, without debug files. Addresses are the file's own. */
#ifndef NAMES_ELF_CONTENTS_H
#define NAMES_ELF_CONTENTS_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

/* The code at @address, and in @size how much follows there; or NULL. */
const uint8_t *elf_code(Elf *file, uint64_t address, size_t *size);
bool elf_has_section(Elf *file, const char *name);
/* Does it define a symbol that matches @pattern, which is one of bash's extended ones? */
bool elf_defines(Elf *file, const char *pattern);
/*
 * What the loader writes at @slot: the symbol's name; or else NULL, with an address in this file
 * or 0 in @address.
 */
const char *elf_relocation(Elf *file, uint64_t slot, uint64_t *address);

#endif
