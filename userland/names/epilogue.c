// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A call that never returns is followed by unrelated code. So the way with the fewest calls is
 * taken, and must end as the ABI demands: on x86 with the stack aligned at each call, and on
 * arm64 with the link register loaded since then.
 */
#include "names/epilogue.h"

#include "names/instruction.h"
#include "util/intern.h"

#define MAX_INSTRUCTIONS 4096
#define MAX_PATHS 256
#define STACK_ALIGNMENT 16
#define WORD 8

/* Where the value that a register has now was when the path began. */
struct origin {
	enum {
		IN_REGISTER,
		ON_STACK,
		NOWHERE
	} kind;
	int64_t position;
};

struct tracked {
	struct origin now;
	/* A function that the path jumps to may save it, and load it again. */
	bool is_saved;
	int64_t saved_at;
	struct origin saved;
};

/* Positions count from what the stack pointer, or with @from_fp the frame pointer, was at first. */
struct path {
	uint64_t address;
	unsigned int calls;
	bool from_fp;
	int64_t sp;
	int64_t sp_at_call;
	struct tracked registers[NR_REGISTERS];
};

struct search {
	Elf *file;
	struct intern visited;
	bool gave_up; /* on a path that may return */
	size_t nr_paths;
	struct path paths[MAX_PATHS];
};

static void postpone(struct search *search, const struct path *path, uint64_t address)
{
	if (!address || search->nr_paths == MAX_PATHS) {
		search->gave_up = true;
		return;
	}
	search->paths[search->nr_paths] = *path;
	search->paths[search->nr_paths++].address = address;
}

static struct path take_best(struct search *search)
{
	struct path *best = search->paths, path;

	for (size_t i = 1; i < search->nr_paths; i++)
		if (search->paths[i].calls <= best->calls)
			best = &search->paths[i];
	path = *best;
	*best = search->paths[--search->nr_paths];
	return path;
}

static void track(struct tracked *tracked, const struct register_use *use, int64_t sp)
{
	int64_t position = sp + use->offset;

	if (use->kind == USE_STORE) {
		tracked->is_saved = true;
		tracked->saved_at = position;
		tracked->saved = tracked->now;
	} else if (use->kind == USE_LOAD && tracked->is_saved && tracked->saved_at == position) {
		tracked->now = tracked->saved;
	} else if (use->kind != USE_NONE) {
		tracked->now =
			(struct origin){ use->kind == USE_LOAD ? ON_STACK : NOWHERE, position };
	}
}

static bool apply(struct path *path, const struct instruction *instruction)
{
	if (instruction->sp == SP_LOST)
		return false;
	if (instruction->sp == SP_FROM_FP) {
		if (path->registers[REGISTER_FP].now.kind != IN_REGISTER ||
		    path->registers[REGISTER_LR].now.kind == ON_STACK)
			return false;
		path->from_fp = true;
		path->sp = 0;
		path->sp_at_call = 0;
	}
	path->sp += instruction->sp_change;
	for (size_t i = 0; i < NR_REGISTERS; i++)
		track(&path->registers[i], &instruction->uses[i], path->sp);
	return true;
}

/* Set *@offset as a rule has it, for a frame that ends at @end. */
static bool offset_of(const struct origin *origin, int64_t end, __u16 *offset)
{
	*offset = origin->kind == ON_STACK ? end - origin->position : 0;
	return origin->kind == IN_REGISTER ||
	       (origin->kind == ON_STACK && origin->position >= 0 && *offset >= WORD &&
		*offset == end - origin->position);
}

static bool is_aligned(const struct path *path, int64_t position)
{
	return !((position - path->sp_at_call) % STACK_ALIGNMENT);
}

/* @path has come to a return. */
static bool make_rule(Elf *file, struct path *path, struct kontend_unwind_rule *rule)
{
	struct origin *return_address = &path->registers[REGISTER_LR].now;
	int64_t end = path->sp;

	if (!instruction_set_is_arm64(file)) {
		*return_address = (struct origin){ ON_STACK, path->sp };
		end += WORD;
		if (path->calls && !is_aligned(path, end))
			return false;
	}
	rule->base = path->from_fp ? KONTEND_BASE_FP : KONTEND_BASE_SP;
	rule->frame_bytes = end;
	return end >= 0 && end <= KONTEND_MAX_FRAME_BYTES &&
	       offset_of(return_address, end, &rule->return_offset) &&
	       offset_of(&path->registers[REGISTER_FP].now, end, &rule->fp_offset);
}

/* Returns true if @path comes to a return before it makes a call. */
static bool follow(struct search *search, struct path *path)
{
	struct instruction instruction;
	bool is_new;

	for (;;) {
		intern_get(&search->visited, &path->address, sizeof(path->address), &is_new);
		if (!is_new)
			return false;
		if (search->visited.count > MAX_INSTRUCTIONS ||
		    !instruction_at(search->file, path->address, &instruction) ||
		    !apply(path, &instruction)) {
			search->gave_up = true;
			return false;
		}
		path->address += instruction.length;
		if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP)
			postpone(search, path, instruction.target);
		if (instruction.flow == FLOW_CALL) {
			if (path->calls++ && !is_aligned(path, path->sp))
				return false;
			path->sp_at_call = path->sp;
			postpone(search, path, path->address);
		}
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH)
			return instruction.flow == FLOW_RETURN;
	}
}

struct kontend_unwind_rule epilogue_rule(Elf *file, uint64_t address, bool is_return)
{
	struct search search = { .file = file };
	struct path path = { .calls = is_return };
	struct kontend_unwind_rule rule = { 0 };
	bool found = false;

	path.registers[REGISTER_LR].now.kind = is_return ? NOWHERE : IN_REGISTER;
	postpone(&search, &path, address);
	while (!found && search.nr_paths) {
		path = take_best(&search);
		found = follow(&search, &path) && make_rule(file, &path, &rule);
	}
	intern_clear(&search.visited);
	if (found)
		return rule;
	return (struct kontend_unwind_rule){ .base = search.gave_up ? KONTEND_BASE_UNKNOWN :
								      KONTEND_BASE_FIRST };
}
