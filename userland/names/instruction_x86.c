// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/instruction.h"

#ifdef __x86_64__
#include <Zydis/Zydis.h>

#define WORD 8

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

static bool is_offset_from(const ZydisDecodedOperand *operand, ZydisRegister base)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == base &&
	       operand->mem.index == ZYDIS_REGISTER_NONE;
}

static bool writes(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
		   ZydisRegister name)
{
	for (size_t i = 0; i < decoded->operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
		    ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
						     operands[i].reg.value) == name)
			return true;
	return false;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return FLOW_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return FLOW_RETURN;
	case ZYDIS_CATEGORY_INTERRUPT:
		return FLOW_TRAP;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
				       decoded->mnemonic == ZYDIS_MNEMONIC_HLT ?
			       FLOW_TRAP :
			       FLOW_NEXT;
	}
}

/* Returns false for a way to change the stack pointer that does not tell its new value. */
static bool set_sp(ZydisMnemonic mnemonic, const ZydisDecodedOperand *from, struct instruction *out)
{
	bool is_lea = mnemonic == ZYDIS_MNEMONIC_LEA;

	if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		out->sp_change = mnemonic == ZYDIS_MNEMONIC_ADD ? from->imm.value.s :
								  -from->imm.value.s;
		return mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB;
	}
	out->sp_change = is_lea ? from->mem.disp.value : 0;
	if (is_lea && is_offset_from(from, ZYDIS_REGISTER_RSP))
		return true;
	out->sp = SP_FROM_FP;
	return is_lea ? is_offset_from(from, ZYDIS_REGISTER_RBP) :
			mnemonic == ZYDIS_MNEMONIC_MOV && is_register(from, ZYDIS_REGISTER_RBP);
}

static void find_frame_changes(const ZydisDecodedInstruction *decoded,
			       const ZydisDecodedOperand *operands, struct instruction *out)
{
	const ZydisDecodedOperand *to = &operands[0], *from = &operands[1];
	struct register_use *fp = &out->uses[REGISTER_FP];
	ZydisMnemonic mnemonic = decoded->mnemonic;
	bool to_fp = is_register(to, ZYDIS_REGISTER_RBP);

	if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
		out->sp_change = -WORD;
		fp->kind = to_fp ? USE_STORE : USE_NONE;
	} else if (mnemonic == ZYDIS_MNEMONIC_POP && !is_register(to, ZYDIS_REGISTER_RSP)) {
		out->sp_change = WORD;
		*fp = (struct register_use){ to_fp ? USE_LOAD : USE_NONE, -WORD };
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		out->sp = SP_FROM_FP;
		out->sp_change = WORD;
		*fp = (struct register_use){ USE_LOAD, -WORD };
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV && to_fp &&
		   is_offset_from(from, ZYDIS_REGISTER_RSP)) {
		*fp = (struct register_use){ USE_LOAD, from->mem.disp.value };
	} else {
		if (writes(decoded, operands, ZYDIS_REGISTER_RBP))
			fp->kind = USE_OVERWRITE;
		if (writes(decoded, operands, ZYDIS_REGISTER_RSP) &&
		    (!is_register(to, ZYDIS_REGISTER_RSP) || !set_sp(mnemonic, from, out)))
			out->sp = SP_LOST;
	}
}

bool instruction_decode_x86(const uint8_t *code, size_t size, uint64_t address,
			    struct instruction *instruction)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = { 0 };
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;
	ZyanU64 target;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &decoded, operands)))
		return false;
	instruction->length = decoded.length;
	instruction->flow = flow_of(&decoded);
	if (instruction->flow == FLOW_NEXT)
		find_frame_changes(&decoded, operands, instruction);
	else if (!ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded, operands, address, &target)))
		return true;
	else if (operands->type == ZYDIS_OPERAND_TYPE_MEMORY)
		instruction->slot = target;
	else
		instruction->target = target;
	return true;
}
#endif
