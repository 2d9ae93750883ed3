// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/unwind.h"

#include <kontend/kontend.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "names/code_places.h"
#include "names/frame_rules.h"
#include "names/internal.h"
#include "names/processes.h"
#include "shared/sleep_marks.h"
#include "util/alloc.h"

/* A cache starts afresh at this size. */
#define MAX_ENTRIES 65536

_Static_assert(KONTEND_MAX_STACK_DEPTH <= 64, "struct unwound has a bit for each rule");

struct unwinder {
	struct code_places places;
	struct intern failures; /* a pid and a layout -> when its code was first not found */
};

struct walk {
	struct unwinder *unwinder;
	struct names *names;
	const struct kontend_stack_sample_record *sample;
	uint64_t now_ns;
	uint32_t pid; /* whose code is used */
	uint64_t sp;
	uint64_t fp;
};

struct frame {
	struct kontend_unwind_rule rule;
	const struct code_place *place;
	bool is_code;
	bool can_be_caller;
	bool is_inferred; /* the rule holds only if it leads to such a frame */
	bool is_unknown; /* there is no rule yet, though there may be later */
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

static uint64_t strip_signature(uint64_t address)
{
#ifdef __aarch64__
	register uint64_t lr __asm__("x30") = address;

	/* This is XPACLRI, which does nothing on a CPU that signs no pointers. */
	__asm__("hint #7" : "+r"(lr));
	address = lr;
#endif
	return address;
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
	return strip_signature(address);
}

static struct frame find_frame(const struct walk *walk, uint64_t address,
			       const struct code_place *callee)
{
	struct processes *processes = walk->names->processes;
	struct frame frame = { .rule.base = KONTEND_BASE_UNKNOWN, .place = &code_place_unknown };
	uint64_t offset;
	struct binary *binary =
		processes_find_code(processes, walk->pid, address - !!callee, &offset);
	const struct code_place *place =
		binary ? code_places_find(&walk->unwinder->places, binary, offset, callee) : NULL;

	if (place) {
		frame = (struct frame){ .rule = place->rule,
					.place = place,
					.is_code = true,
					.can_be_caller = place->follows_call,
					.is_inferred = place->is_inferred };
	} else if (processes_jit_name(processes, walk->pid, address - !!callee, &offset)) {
		frame.rule = FRAME_POINTER_RULE;
		frame.is_code = frame.can_be_caller = frame.is_inferred = true;
	} else {
		frame.is_code = binary ||
				processes_is_jit(processes, walk->pid, address - !!callee);
		frame.is_unknown = true;
	}
	frame.rule.address = address;
	return frame;
}

/*
 * A rule that says nothing spares samples, but blinds the module to the process's relatives too.
 * If not even the innermost frame is known, the process may have gone or executed another
 * program. So it must have slept again since that was first found.
 */
static bool may_give_up(const struct walk *walk)
{
	const uint64_t key[] = { walk->sample->pid, walk->sample->layout };
	uint64_t *first_ns = intern_get(&walk->unwinder->failures, key, sizeof(key), NULL);

	*first_ns = *first_ns ?: walk->now_ns;
	return walk->sample->header.time > *first_ns;
}

static void add_rule(struct unwound *result, const struct frame *frame, bool is_provisional)
{
	result->provisional |= (uint64_t)is_provisional << result->teach.nr_rules;
	result->teach.rules[result->teach.nr_rules++] = frame->rule;
}

/* Teach the rule of @frame, which is number @index, and make it its caller. */
static bool learn(struct walk *walk, struct frame *frame, size_t index, bool is_last,
		  struct unwound *result)
{
	const struct kontend_stack_sample_record *sample = walk->sample;
	struct frame caller = { 0 };
	uint64_t address;

	if (frame->is_unknown) {
		if (index || frame->is_code || may_give_up(walk))
			add_rule(result, frame, true);
		return false;
	}
	result->stack.cut = frame->rule.base != KONTEND_BASE_FIRST;
	address = is_last && !frame->is_inferred ? 0 : step(walk, &frame->rule, !index);
	if (address)
		caller = find_frame(walk, address, frame->place);
	if (frame->is_inferred && result->stack.cut && frame->rule.base != KONTEND_BASE_UNKNOWN &&
	    !caller.can_be_caller) {
		/* The sample may only be too short. Then the next will begin at this frame. */
		frame->rule.base = KONTEND_BASE_UNKNOWN;
		if (index + 1 == sample->stack.nr_user)
			add_rule(result, frame, true);
		return false;
	}
	add_rule(result, frame, frame->place->hidden && sample->call.futex);
	*frame = caller;
	return address && !is_last;
}

static void walk_stack(struct walk *walk, struct unwound *result)
{
	const struct kontend_stack_sample_record *sample = walk->sample;
	const uint64_t *known = kontend_stack_frames(&sample->header, &sample->stack);
	size_t depth = MIN(sample->depth, KONTEND_MAX_STACK_DEPTH);
	struct frame frame = find_frame(walk, known[0], NULL);
	struct unwound_stack *stack = &result->stack;

	for (size_t i = 0;; i++) {
		bool is_last = i + 1 >= depth;

		if (i + 1 == sample->stack.nr_user)
			result->was_idle = stack->type == KONTEND_LOCK_SLEEP;
		/* What is not code may be the application's data. */
		if (frame.is_code || !i || i + 1 < sample->stack.nr_user)
			stack->frames[stack->nr_frames++] = frame.rule.address;
		if (i < KONTEND_MARKED_FRAMES)
			stack->type =
				kontend_apply_mark(&sample->call, stack->type, frame.rule.mark);
		result->hidden |= frame.place->hidden;
		is_last |= i + 1 >= KONTEND_MARKED_FRAMES && stack->type == KONTEND_LOCK_SLEEP &&
			   !sample->wants_idle;
		if (i + 1 < MIN(sample->stack.nr_user, depth))
			frame = find_frame(walk, known[i + 1], frame.place);
		else if (!learn(walk, &frame, i, is_last, result))
			break;
	}
}

static void forget_all(struct unwinder *unwinder)
{
	code_places_clear(&unwinder->places);
	intern_clear(&unwinder->failures);
}

void unwinder_run(struct unwinder *unwinder, struct names *names,
		  const struct kontend_stack_sample_record *sample, uint64_t now_ns,
		  struct unwound *result)
{
	struct walk walk = { unwinder, names, sample, now_ns, sample->pid, sample->sp, sample->fp };

	if (unwinder->places.places.count + unwinder->failures.count > MAX_ENTRIES)
		forget_all(unwinder);
	*result = (struct unwound){
		.stack = { .layout = sample->layout,
			   .shared = sample->call.shared,
			   .type = sample->call.type,
			   .cut = true },
		.teach = { .size = sizeof(result->teach), .layout = sample->layout },
	};
	processes_need_code(names->processes, sample->pid);
	walk.pid = processes_with_layout(names->processes, sample->pid, sample->layout,
					 *kontend_stack_frames(&sample->header, &sample->stack));
	walk_stack(&walk, result);
	result->stack.lock = kontend_futex_lock(&sample->call, result->stack.type);
}

struct unwinder *unwinder_new(void)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	code_places_init(&unwinder->places);
	unwinder->failures.value_size = sizeof(uint64_t);
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	forget_all(unwinder);
	free(unwinder);
}
