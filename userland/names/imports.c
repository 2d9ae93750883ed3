// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/imports.h"

#include <stddef.h>

#include "names/elf_contents.h"
#include "names/instruction.h"

const char *imports_find(Elf *elf, uint64_t return_address, uint64_t *target)
{
	struct instruction call;

	*target = 0;
	if (!instruction_call_before(elf, return_address, &call))
		return NULL;
	*target = call.target;
	if (call.target)
		call.slot = instruction_stub_slot(elf, call.target);
	return call.slot ? elf_relocation(elf, call.slot, target) : NULL;
}
