// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/frame_rules.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>

/* DWARF's numbers for the stack pointer and the frame pointer. */
#ifdef __aarch64__
#define DWARF_SP 31
#define DWARF_FP 29
#else
#define DWARF_SP 7
#define DWARF_FP 6
#endif

#define IS_UNDEFINED (-1)
#define IS_ELSEWHERE (-2)

/* How far before the frame's end register @number is saved, 0 if it is unchanged, or an IS_*. */
static long saved_offset(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	long offset;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return IS_ELSEWHERE;
	if (!count)
		return ops ? IS_UNDEFINED : 0;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return IS_ELSEWHERE;
	offset = -(long)ops[1].number;
	return offset > 0 && offset <= UINT16_MAX ? offset : IS_ELSEWHERE;
}

static struct kontend_unwind_rule rule_of_frame(Dwarf_Frame *frame)
{
	long return_offset = saved_offset(frame, dwarf_frame_info(frame, NULL, NULL, NULL));
	long fp_offset = saved_offset(frame, DWARF_FP);
	Dwarf_Op *end;
	size_t count;

	if (return_offset == IS_UNDEFINED)
		return (struct kontend_unwind_rule){ .base = KONTEND_BASE_FIRST };
	if (return_offset == IS_ELSEWHERE || dwarf_frame_cfa(frame, &end, &count) || count != 1 ||
	    end->atom != DW_OP_bregx || (end->number != DWARF_SP && end->number != DWARF_FP) ||
	    end->number2 > KONTEND_MAX_FRAME_BYTES)
		return (struct kontend_unwind_rule){ .base = KONTEND_BASE_UNKNOWN };
	return (struct kontend_unwind_rule){
		.base = end->number == DWARF_SP ? KONTEND_BASE_SP : KONTEND_BASE_FP,
		.frame_bytes = end->number2,
		.return_offset = return_offset,
		.fp_offset = fp_offset > 0 ? fp_offset : 0,
	};
}

struct kontend_unwind_rule frame_rule(struct binary *binary, uint64_t file_offset)
{
	struct kontend_unwind_rule rule = { .base = KONTEND_BASE_UNKNOWN };
	Dwarf_Addr bias;
	uint64_t address;
	Dwfl_Module *module = binary_module(binary, file_offset, &address);
	Dwarf_CFI *cfi = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
	Dwarf_Frame *frame;

	if (cfi && !dwarf_cfi_addrframe(cfi, address - bias, &frame)) {
		rule = rule_of_frame(frame);
		free(frame);
	}
	return rule;
}
