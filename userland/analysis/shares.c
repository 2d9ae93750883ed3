// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/shares.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "capture/cgroup_path.h"
#include "capture/holder_code.h"
#include "capture/lock_helpers.h"
#include "capture/lock_types.h"
#include "capture/wrappers.h"
#include "util/alloc.h"

struct tally {
	struct share heaviest;
	uint64_t ns;
};

uint64_t shares_ns(struct shares shares)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < shares.count; i++)
		ns += shares.items[i].ns;
	return ns;
}

struct heaviest shares_heaviest(struct shares shares, trait_fn *trait)
{
	struct intern tallies = { .value_size = sizeof(struct tally) };
	struct heaviest heaviest = { 0 };

	for (const struct share *share = shares.items; share < shares.items + shares.count;
	     share++) {
		struct trait value = trait(shares.capture, share);
		struct tally *tally;

		if (!value.id) {
			heaviest.unknown_ns += share->ns;
			continue;
		}
		tally = intern_get(&tallies, &value, sizeof(value), NULL);
		tally->ns += share->ns;
		if (share->ns >= tally->heaviest.ns)
			tally->heaviest = *share;
	}
	for (uint32_t i = 0; i < tallies.count; i++) {
		const struct tally *tally = intern_value(&tallies, i);

		if (!i || tally->ns > heaviest.ns) {
			heaviest.runner_up_ns = heaviest.ns;
			heaviest.ns = tally->ns;
			heaviest.share = tally->heaviest;
		} else if (tally->ns > heaviest.runner_up_ns) {
			heaviest.runner_up_ns = tally->ns;
		}
	}
	heaviest.nr_values = tallies.count;
	intern_clear(&tallies);
	return heaviest;
}

bool traits_are_same(struct trait a, struct trait b)
{
	return a.id ? !memcmp(&a, &b, sizeof(a)) : !b.id;
}

/* Move the share at @index, which is among the rest, to those @taken. */
static void take(struct shares *taken, size_t index)
{
	struct share share = taken->items[index];

	taken->items[index] = taken->items[taken->count];
	taken->items[taken->count++] = share;
}

struct shares shares_take(struct shares *shares, trait_fn *trait, struct share like)
{
	struct shares taken = { shares->capture, shares->items, 0 };
	struct trait wanted = trait(shares->capture, &like);

	for (size_t i = 0; i < shares->count; i++) {
		if (traits_are_same(trait(shares->capture, &shares->items[i]), wanted))
			take(&taken, i);
	}
	shares->items += taken.count;
	shares->count -= taken.count;
	return taken;
}

struct trait machine_trait(const struct capture *capture, const struct share *share)
{
	uint32_t node = capture_site(capture, share->site)->node;

	return (struct trait){ .id = capture_node(capture, node)->name + 1ULL };
}

/* Each CPU's idle task has the id 0, as has a thread that was merged with its process's others. */
struct trait thread_trait(const struct capture *capture, const struct share *share)
{
	const struct capture_task *task = capture_task(capture, share->task);

	return (struct trait){ task->pid || task_is_merged(task) ? task->tid : task->comm,
			       { machine_trait(capture, share).id, task->pid } };
}

static struct trait process_trait(const struct capture *capture, const struct share *share)
{
	const struct capture_task *task = capture_task(capture, share->task);

	return task->pid ? (struct trait){ task->pid, { machine_trait(capture, share).id } } :
			   thread_trait(capture, share);
}

static struct trait program_trait(const struct capture *capture, const struct share *share)
{
	const struct capture_task *task = capture_task(capture, share->task);

	return (struct trait){ .id = task->process_comm ?: task->comm };
}

static struct trait cgroup_trait(const struct capture *capture, const struct share *share)
{
	uint32_t cgroup = capture_task(capture, share->task)->cgroup;

	return (struct trait){ .id = cgroup_path_tells(capture_string(capture, cgroup)) ? cgroup :
											  0 };
}

static trait_fn *const party_traits[PARTY_MIXED] = {
	[PARTY_THREAD] = thread_trait,
	[PARTY_PROCESS] = process_trait,
	[PARTY_PROGRAM] = program_trait,
	[PARTY_CGROUP] = cgroup_trait,
};

/* One of several that take turns does not stand out, though it may have the most. */
static struct shares take_outstanding(struct shares *shares)
{
	uint64_t ns = shares_ns(*shares);
	struct heaviest of[PARTY_MIXED];
	struct shares all = *shares;

	for (enum party_kind kind = PARTY_THREAD; kind < PARTY_MIXED; kind++) {
		of[kind] = shares_heaviest(*shares, party_traits[kind]);
		if (of[kind].nr_values && of[kind].ns >= ns - ns / 2 &&
		    of[kind].ns / 2 >= of[kind].runner_up_ns)
			return shares_take(shares, party_traits[kind], of[kind].share);
		if (kind == PARTY_PROGRAM && of[kind].ns > ns / 5 * 2)
			return shares_take(shares, program_trait, of[kind].share);
	}
	shares->count = 0;
	return all;
}

struct shares shares_take_party(struct shares *shares, struct party *party)
{
	struct shares taken = take_outstanding(shares);
	struct heaviest others;

	*party = (struct party){ .ns = shares_ns(taken) };
	if (!taken.count)
		return taken;
	party->kind = PARTY_MIXED;
	others = shares_heaviest(*shares, thread_trait);
	party->nr_others = others.nr_values;
	party->has_more_others = others.unknown_ns;
	for (enum party_kind kind = PARTY_CGROUP; kind > PARTY_NONE; kind--) {
		struct heaviest heaviest = shares_heaviest(taken, party_traits[kind]);
		bool is_shared = heaviest.nr_values == 1 && !heaviest.unknown_ns;

		if (is_shared)
			party->kind = kind;
		if (heaviest.nr_values)
			party->task = heaviest.share.task;
		if (kind == PARTY_CGROUP && is_shared)
			party->cgroup = capture_task(taken.capture, party->task)->cgroup;
		if (kind == PARTY_PROCESS)
			party->nr_processes = heaviest.nr_values;
		if (kind == PARTY_THREAD)
			party->nr_threads = heaviest.nr_values;
		if (kind <= PARTY_PROCESS)
			party->has_more |= heaviest.unknown_ns;
	}
	return taken;
}

/* A mark, such as that of a cut, has a name and no address. */
static struct trait function_of(const struct capture *capture, uint32_t id)
{
	const struct capture_frame *frame = capture_frame(capture, id);

	if (frame->function)
		return (struct trait){ frame->address ? frame->function : 0, { frame->user } };
	return (struct trait){ frame->object, { 2, frame->offset } };
}

static uint32_t caller_of(const struct capture *capture, const struct share *share)
{
	unsigned int type = capture_site(capture, share->site)->type;

	if (lock_type_in(type, KONTEND_APPLICATION_TYPES))
		return holder_code_caller(capture, share->stack, true);
	return lock_helpers_caller(capture, share->stack) ?:
		       holder_code_caller(capture, share->stack, false);
}

static struct trait caller_trait(const struct capture *capture, const struct share *share)
{
	return function_of(capture, caller_of(capture, share));
}

static struct trait stack_trait(const struct capture *capture, const struct share *share)
{
	return (struct trait){ .id = share->stack };
}

bool code_has_share(const struct capture *capture, const struct code *code,
		    const struct share *share)
{
	struct trait function = function_of(capture, code->frame);
	size_t count;
	const uint32_t *frames = capture_stack(capture, share->stack, &count);

	if (!code->is_outer)
		return !code->frame || traits_are_same(caller_trait(capture, share), function);
	for (size_t i = 0; i < count; i++) {
		if (traits_are_same(function_of(capture, frames[i]), function))
			return true;
	}
	return false;
}

static struct shares in_code(struct shares shares, const struct code *code)
{
	struct shares taken = { shares.capture, shares.items, 0 };

	for (size_t i = 0; i < shares.count; i++) {
		if (code_has_share(shares.capture, code, &shares.items[i]))
			take(&taken, i);
	}
	return taken;
}

/* Nearly all stacks end in these, so it says nothing that some share them. */
static bool is_entry(const struct capture *capture, const struct capture_frame *frame)
{
	const char *function = capture_string(capture, frame->function);

	if (frame->user)
		return is_c_library(capture_string(capture, frame->object)) ||
		       !fnmatch("@(main|_start)", function, FNM_EXTMATCH);
	return !fnmatch("@(*syscall*|*SYSCALL*|*sys_call|el0*|asm_*)", function, FNM_EXTMATCH) ||
	       !fnmatch(
		       "@(kthread|worker_thread|process_@(one_work|scheduled_works)|ret_from_fork*)",
		       function, FNM_EXTMATCH);
}

static bool has_name(const struct capture *capture, uint32_t frame)
{
	return capture_frame(capture, frame)->function;
}

/*
 * Replace @code by the innermost function of its stack that most of the time is under, unless that
 * would give up a name for an address.
 */
static void move_outward(struct shares shares, struct code *code, uint64_t known_ns)
{
	size_t count, i = 0;
	const uint32_t *frames = capture_stack(shares.capture, code->stack, &count);

	while (frames[i] != code->frame)
		i++;
	while (++i < count) {
		struct code outer = { frames[i], .is_outer = true, .stack = code->stack };

		if (!function_of(shares.capture, frames[i]).id ||
		    is_entry(shares.capture, capture_frame(shares.capture, frames[i])))
			continue;
		outer.ns = shares_ns(in_code(shares, &outer));
		if (outer.ns > known_ns / 2) {
			if (has_name(shares.capture, outer.frame) ||
			    !has_name(shares.capture, code->frame))
				*code = outer;
			return;
		}
	}
}

/* A stripped file still names the functions that it exports. This finds the nearest, if any. */
static uint32_t first_named(const struct capture *capture, const uint32_t *frames, size_t count)
{
	uint32_t object = capture_frame(capture, frames[0])->object;

	for (size_t i = 0; i < count; i++) {
		const struct capture_frame *frame = capture_frame(capture, frames[i]);

		if (frame->object != object || is_entry(capture, frame))
			break;
		if (frame->function)
			return frames[i];
	}
	return frames[0];
}

/* The first frame that is the program's own, and not the kernel's or its runtime's. */
static uint32_t app_frame_of(const struct capture *capture, uint32_t stack)
{
	size_t count;
	const uint32_t *frames = capture_stack(capture, stack, &count);

	for (size_t i = 0; i < count; i++) {
		const struct capture_frame *frame = capture_frame(capture, frames[i]);

		if (frame->user && function_of(capture, frames[i]).id &&
		    !is_c_library(capture_string(capture, frame->object)) &&
		    fnmatch("operator @(new|delete)*", capture_string(capture, frame->function),
			    FNM_EXTMATCH) &&
		    !wrappers_count(capture, frames + i, count - i))
			return i ? frames[i] : first_named(capture, frames, count);
	}
	return 0;
}

/* In a list that main_app_frame() has made, a share's @stack is a frame. */
static struct trait frame_trait(const struct capture *capture, const struct share *share)
{
	return function_of(capture, share->stack);
}

static uint32_t main_app_frame(struct shares shares)
{
	struct shares frames = { shares.capture, xcalloc(shares.count, sizeof(struct share)),
				 shares.count };
	struct intern known = { .value_size = sizeof(uint32_t) };
	struct heaviest heaviest;

	for (size_t i = 0; i < shares.count; i++) {
		uint32_t stack = shares.items[i].stack;
		bool added;
		uint32_t *frame = intern_get(&known, &stack, sizeof(stack), &added);

		if (added)
			*frame = app_frame_of(shares.capture, stack);
		frames.items[i] = (struct share){ .stack = *frame, .ns = shares.items[i].ns };
	}
	heaviest = shares_heaviest(frames, frame_trait);
	intern_clear(&known);
	free(frames.items);
	return heaviest.ns > shares_ns(shares) / 2 ? heaviest.share.stack : 0;
}

struct code shares_code(struct shares shares)
{
	struct heaviest caller = shares_heaviest(shares, caller_trait);
	uint64_t known_ns = shares_ns(shares) - caller.unknown_ns;
	struct code code = { caller_of(shares.capture, &caller.share), .stack = caller.share.stack,
			     .ns = caller.ns };

	if (!code.frame)
		return code;
	if (code.ns <= known_ns / 2)
		move_outward(shares, &code, known_ns);
	shares = in_code(shares, &code);
	code.stack = shares_heaviest(shares, stack_trait).share.stack;
	code.app_frame = main_app_frame(shares);
	if (traits_are_same(function_of(shares.capture, code.app_frame),
			    function_of(shares.capture, code.frame)) ||
	    (code.is_outer && capture_frame(shares.capture, code.frame)->user))
		code.app_frame = 0;
	return code;
}
