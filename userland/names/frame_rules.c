// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/frame_rules.h"

#include <dwarf.h>
#include <stdlib.h>

#include "names/elf_contents.h"
#include "names/instruction.h"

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

static struct kontend_unwind_rule rule_of_frame(Dwarf_Frame *frame, bool is_arm64)
{
	/* These are DWARF's numbers for the stack pointer and the frame pointer. */
	const unsigned int sp = is_arm64 ? 31 : 7, fp = is_arm64 ? 29 : 6;
	long return_offset = saved_offset(frame, dwarf_frame_info(frame, NULL, NULL, NULL));
	long fp_offset = saved_offset(frame, fp);
	Dwarf_Op *end;
	size_t count;

	if (return_offset == IS_UNDEFINED)
		return (struct kontend_unwind_rule){ .base = KONTEND_BASE_FIRST };
	if (return_offset == IS_ELSEWHERE || dwarf_frame_cfa(frame, &end, &count) || count != 1 ||
	    end->atom != DW_OP_bregx || (end->number != sp && end->number != fp) ||
	    end->number2 > KONTEND_MAX_FRAME_BYTES)
		return (struct kontend_unwind_rule){ .base = KONTEND_BASE_UNKNOWN };
	return (struct kontend_unwind_rule){
		.base = end->number == sp ? KONTEND_BASE_SP : KONTEND_BASE_FP,
		.frame_bytes = end->number2,
		.return_offset = return_offset,
		.fp_offset = fp_offset > 0 ? fp_offset : 0,
	};
}

bool frame_rule(Elf *file, Dwarf_CFI *cfi, uint64_t address, struct kontend_unwind_rule *rule)
{
	Dwarf_Frame *frame;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return false;
	*rule = rule_of_frame(frame, instruction_set_is_arm64(file));
	free(frame);
	return true;
}

bool debug_frame_rule(Elf *file, uint64_t address, struct kontend_unwind_rule *rule)
{
	Dwarf *dwarf = elf_has_section(file, ".debug_frame") ?
			       dwarf_begin_elf(file, DWARF_C_READ, NULL) :
			       NULL;
	bool found = frame_rule(file, dwarf_getcfi(dwarf), address, rule);

	dwarf_end(dwarf);
	return found;
}
