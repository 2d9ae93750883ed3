// SPDX-License-Identifier: GPL-2.0-or-later
/* The few encodings that compilers use to leave a frame. The names are the Arm manual's. */
#include <string.h>

#include "names/instruction.h"

#define FP 29
#define LR 30
#define SP 31

static uint32_t field(uint32_t word, unsigned int low, unsigned int bits)
{
	return word >> low & ((1U << bits) - 1);
}

static int64_t signed_field(uint32_t word, unsigned int low, unsigned int bits)
{
	return (int64_t)((uint64_t)word << (64 - low - bits)) >> (64 - bits);
}

static void use(struct instruction *out, unsigned int number, struct register_use how)
{
	if (number == FP || number == LR)
		out->uses[number == FP ? REGISTER_FP : REGISTER_LR] = how;
}

static void overwrite(struct instruction *out, unsigned int number)
{
	use(out, number, (struct register_use){ USE_OVERWRITE, 0 });
}

static void decode_branch(uint32_t word, uint64_t address, struct instruction *out)
{
	if ((word & 0x7c000000) == 0x14000000) { /* B, BL */
		out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
		out->target = address + 4 * signed_field(word, 0, 26);
	} else if ((word & 0xff000000) == 0x54000000 ||
		   (word & 0x7c000000) == 0x34000000) { /* B.cond, CBZ, TBZ and their opposites */
		out->flow = FLOW_BRANCH;
		out->target = address + 4 * signed_field(word, 5, field(word, 25, 1) ? 14 : 19);
	} else if ((word & 0xfe800000) == 0xd6000000) { /* BR, BLR, RET, with or without a key */
		static const enum flow flows[] = { FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP };

		out->flow = flows[field(word, 21, 2)];
	} else if ((word & 0xffe0001f) == 0xd4200000) { /* BRK */
		out->flow = FLOW_TRAP;
	}
	if (out->flow == FLOW_CALL)
		overwrite(out, LR);
}

/* An access of @count registers at @offset from the base. @indexing is 1 for post and 3 for pre. */
static void access_memory(uint32_t word, unsigned int count, int64_t offset, unsigned int indexing,
			  bool is_word, struct instruction *out)
{
	bool on_stack = field(word, 5, 5) == SP, is_load = field(word, 22, 1);

	if (on_stack && (indexing & 1)) {
		out->sp_change = offset;
		offset = indexing == 1 ? -offset : 0;
	}
	/* Bit 26 chooses the vector registers. */
	for (unsigned int i = 0; i < count && !field(word, 26, 1); i++) {
		if (on_stack && is_word)
			use(out, field(word, 10 * i, 5),
			    (struct register_use){ is_load ? USE_LOAD : USE_STORE,
						   offset + 8 * i });
		else if (is_load)
			overwrite(out, field(word, 10 * i, 5));
	}
}

static void decode_memory(uint32_t word, struct instruction *out)
{
	unsigned int size = word >> 30;

	if ((word & 0x3a000000) == 0x28000000) /* LDP, STP */
		access_memory(word, 2,
			      signed_field(word, 15, 7) *
				      (4 << (field(word, 26, 1) ? size : size / 2)),
			      field(word, 23, 2), size == 2, out);
	else if ((word & 0x3b200000) == 0x38000000) /* LDR, STR with a signed offset */
		access_memory(word, 1, signed_field(word, 12, 9), field(word, 10, 2), size == 3,
			      out);
	else if ((word & 0x3b000000) == 0x39000000) /* the same with an unsigned one */
		access_memory(word, 1, field(word, 10, 12) << size, 0, size == 3, out);
	else
		access_memory(word, 1, 0, 0, false, out);
}

static void decode_arithmetic(uint32_t word, struct instruction *out)
{
	unsigned int to = field(word, 0, 5), from = field(word, 5, 5);
	int64_t amount = field(word, 10, 12) << 12 * field(word, 22, 1);

	overwrite(out, to);
	if (to != SP)
		return;
	if ((word & 0xbf800000) == 0x91000000) { /* ADD, SUB with a constant */
		out->sp = from == SP ? SP_ADDED : from == FP ? SP_FROM_FP : SP_LOST;
		out->sp_change = field(word, 30, 1) ? -amount : amount;
	} else if ((word & 0xbfe00000) == 0x8b200000 ||
		   (word & 0xff800000) == 0x92000000) { /* the same with a register; AND */
		out->sp = SP_LOST;
	}
}

bool instruction_decode_arm64(const uint8_t *code, size_t size, uint64_t address,
			      struct instruction *instruction)
{
	uint32_t words[2] = { 0 }, word;

	if (size < sizeof(word))
		return false;
	memcpy(words, code, size < sizeof(words) ? sizeof(word) : sizeof(words));
	word = words[0];
	instruction->length = sizeof(word);
	if ((word & 0x9f00001f) == 0x90000010 && (words[1] & 0xffc003ff) == 0xf9400211) {
		/* ADRP x16 and LDR x17, [x16] begin an entry of the PLT. */
		instruction->flow = FLOW_JUMP;
		instruction->slot = (address & ~0xfffULL) + 8 * field(words[1], 10, 12) +
				    4096 * (4 * signed_field(word, 5, 19) + field(word, 29, 2));
	} else if ((word & 0x1c000000) == 0x14000000) {
		decode_branch(word, address, instruction);
	} else if ((word & 0x0a000000) == 0x08000000) {
		decode_memory(word, instruction);
	} else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000) {
		decode_arithmetic(word, instruction);
	}
	return word;
}
