/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a machine instruction does to the flow of control and to the stack frame. */
#ifndef NAMES_INSTRUCTION_H
#define NAMES_INSTRUCTION_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, /* to its target or to the next */
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_TRAP,
};

enum stack_change {
	SP_ADDED, /* sp_change is added to it, which is mostly 0 */
	SP_FROM_FP, /* it becomes the frame pointer plus sp_change */
	SP_LOST,
};

/* The registers that a caller needs back. Only arm64 has the second. */
enum {
	REGISTER_FP,
	REGISTER_LR,
	NR_REGISTERS
};

struct register_use {
	enum {
		USE_NONE,
		USE_LOAD,
		USE_STORE,
		USE_OVERWRITE
	} kind;
	int64_t offset; /* of a load or a store, from the stack pointer as it is afterwards */
};

struct instruction {
	unsigned int length;
	enum flow flow;
	uint64_t target; /* 0 unless it is in the instruction */
	uint64_t slot; /* where the target is read from, if that is fixed; else 0 */
	enum stack_change sp;
	int64_t sp_change;
	struct register_use uses[NR_REGISTERS];
};

/* Returns false if @file has no instruction at @address, or is for another machine. */
bool instruction_at(Elf *file, uint64_t address, struct instruction *instruction);
/* Find the call that returns to @address. */
bool instruction_call_before(Elf *file, uint64_t address, struct instruction *call);
/* If @address is a stub that jumps through a slot, as those of a PLT do, that slot; else 0. */
uint64_t instruction_stub_slot(Elf *file, uint64_t address);
bool instruction_set_is_arm64(Elf *file);

/* Each fills in a zeroed @instruction from the @size bytes of @code, which are at @address. */
bool instruction_decode_x86(const uint8_t *code, size_t size, uint64_t address,
			    struct instruction *instruction);
bool instruction_decode_arm64(const uint8_t *code, size_t size, uint64_t address,
			      struct instruction *instruction);

#endif
