// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/unwind.h"

#include <kontend/kontend.h>
#include <stdlib.h>
#include <string.h>

#include "names/frame_rules.h"
#include "names/internal.h"
#include "names/processes.h"
#include "names/runtimes.h"
#include "shared/sleep_marks.h"

struct walk {
	const struct kontend_stack_sample_record *sample;
	uint64_t sp;
	uint64_t fp;
};

static bool read_word(const struct walk *walk, uint64_t address, uint64_t *word)
{
	const struct kontend_stack_sample_record *sample = walk->sample;
	uint64_t offset = address - sample->sp;

	if (offset > sample->data_bytes - sizeof(*word))
		return false;
	memcpy(word, (const char *)sample + sample->data_offset + offset, sizeof(*word));
	return true;
}

/* Returns the caller's address, or 0. This does as the module's walk does. */
static uint64_t step(struct walk *walk, const struct kontend_unwind_rule *rule, bool is_first)
{
	uint64_t end = (rule->base == KONTEND_BASE_SP ? walk->sp : walk->fp) + rule->frame_bytes;
	uint64_t address = is_first ? walk->sample->lr : 0;

	if (rule->base < KONTEND_BASE_SP || (rule->base == KONTEND_BASE_FP && end <= walk->sp) ||
	    (rule->return_offset && !read_word(walk, end - rule->return_offset, &address)))
		return 0;
	if (rule->fp_offset && !read_word(walk, end - rule->fp_offset, &walk->fp))
		walk->fp = 0;
	walk->sp = end;
	return address;
}

/* *@function is the name of the frame below this one, and becomes this one's. */
static bool find_rule(struct names *names, uint32_t pid, uint64_t address, bool is_return,
		      char **function, struct kontend_unwind_rule *rule)
{
	uint64_t file_offset, offset;
	struct binary *binary =
		processes_find_code(names->processes, pid, address - is_return, &file_offset);
	char *callee = *function;

	*rule = (struct kontend_unwind_rule){ .base = KONTEND_BASE_UNKNOWN };
	*function = NULL;
	if (binary) {
		*rule = frame_rule(binary, file_offset);
		*function = binary_function(binary, file_offset, &offset);
		rule->mark = runtime_mark(binary, *function ?: "", callee ?: "");
	}
	rule->address = address;
	free(callee);
	return binary;
}

void names_unwind(struct names *names, const struct kontend_stack_sample_record *sample,
		  struct unwound_stack *stack, struct kontend_teach *teach)
{
	const uint64_t *known = kontend_stack_frames(&sample->header, &sample->stack);
	struct walk walk = { sample, sample->sp, sample->fp };
	uint64_t address = known[0];
	char *function = NULL;

	*teach = (struct kontend_teach){ .size = sizeof(*teach), .layout = sample->layout };
	*stack = (struct unwound_stack){ .type = sample->call.type, .cut = true };
	processes_need_code(names->processes, sample->pid);
	for (size_t i = 0; address && i < sample->depth; i++) {
		struct kontend_unwind_rule rule;
		bool is_code = find_rule(names, sample->pid, address, i > 0, &function, &rule);

		if (is_code || !i)
			stack->frames[stack->nr_frames++] = address;
		if (i < KONTEND_MARKED_FRAMES)
			stack->type = kontend_apply_mark(&sample->call, stack->type, rule.mark);
		if (i + 1 < sample->stack.nr_user) {
			address = known[i + 1];
			continue;
		}
		if (is_code || i)
			teach->rules[teach->nr_rules++] = rule;
		stack->cut = rule.base != KONTEND_BASE_FIRST;
		if (i + 1 == KONTEND_MARKED_FRAMES && stack->type == KONTEND_LOCK_SLEEP &&
		    !sample->wants_idle)
			break;
		address = step(&walk, &rule, !i);
	}
	free(function);
	stack->lock = kontend_futex_lock(&sample->call, stack->type);
}
