// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/instruction.h"

#include "names/elf_contents.h"
#include "util/alloc.h"

static unsigned int machine_of(Elf *file)
{
	const Elf64_Ehdr *header = elf64_getehdr(file);

	return header ? header->e_machine : EM_NONE;
}

bool instruction_set_is_arm64(Elf *file)
{
	return machine_of(file) == EM_AARCH64;
}

bool instruction_at(Elf *file, uint64_t address, struct instruction *instruction)
{
	size_t size;
	const uint8_t *code = elf_code(file, address, &size);

	*instruction = (struct instruction){ 0 };
#ifdef __x86_64__
	if (code && machine_of(file) == EM_X86_64)
		return instruction_decode_x86(code, size, address, instruction);
#endif
	return code && instruction_set_is_arm64(file) && !(address % 4) &&
	       instruction_decode_arm64(code, size, address, instruction);
}

bool instruction_call_before(Elf *file, uint64_t address, struct instruction *call)
{
	/* x86 cannot be read backwards, so the calls that tell their target are tried first. */
	static const uint8_t lengths[] = { 5, 6, 2, 3, 4, 7 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		if (instruction_at(file, address - lengths[i], call) && call->flow == FLOW_CALL &&
		    call->length == lengths[i])
			return true;
	return false;
}

uint64_t instruction_stub_slot(Elf *file, uint64_t address)
{
	struct instruction instruction;

	/* A landing pad for indirect branches may come first. */
	if (instruction_at(file, address, &instruction) && instruction.flow == FLOW_NEXT &&
	    instruction.length == 4)
		instruction_at(file, address + instruction.length, &instruction);
	return instruction.flow == FLOW_JUMP ? instruction.slot : 0;
}
