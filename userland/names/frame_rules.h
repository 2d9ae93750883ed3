/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a file's call frame information to the module's unwind rules. */
#ifndef NAMES_FRAME_RULES_H
#define NAMES_FRAME_RULES_H

#include <elfutils/libdw.h>
#include <linux/kontend.h>
#include <stdbool.h>

/* The rule for code that keeps a frame pointer, which points at its caller's. */
#define FRAME_POINTER_RULE             \
	((struct kontend_unwind_rule){ \
		.base = KONTEND_BASE_FP, .frame_bytes = 16, .return_offset = 8, .fp_offset = 16 })

/*
 * Set @rule, without its address and mark, for the code at @address of @file. Returns false if
 * @cfi, which may be NULL, does not cover that.
 */
bool frame_rule(Elf *file, Dwarf_CFI *cfi, uint64_t address, struct kontend_unwind_rule *rule);
/* The same from the file's .debug_frame. */
bool debug_frame_rule(Elf *file, uint64_t address, struct kontend_unwind_rule *rule);

#endif
