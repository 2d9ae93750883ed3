/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Unwind rules for code without call frame information, as musl's is. They come from following
 * the code to where it returns, which needs neither symbols nor frame pointers.
 */
#ifndef NAMES_EPILOGUE_H
#define NAMES_EPILOGUE_H

#include <libelf.h>
#include <linux/kontend.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * The rule, without its address and mark, for a frame that goes on at @address of @file, after a
 * call if @is_return. Its base is KONTEND_BASE_FIRST if the code never returns.
 */
struct kontend_unwind_rule epilogue_rule(Elf *file, uint64_t address, bool is_return);

#endif
