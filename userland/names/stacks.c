// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/stacks.h"

#include <kontend/kontend.h>
#include <stdlib.h>
#include <string.h>

#include "capture/holder_code.h"
#include "capture/labels.h"
#include "capture/lock_helpers.h"
#include "names/app_stacks.h"
#include "names/kallsyms.h"
#include "names/known.h"
#include "names/names.h"
#include "names/processes.h"
#include "util/alloc.h"

#define TRUNCATED_FRAME "[truncated]"
/* The type of a stack that loses no frames. */
#define WHOLE UINT8_MAX
/* The kernel's functions for a lock are among this many frames after the scheduler's. */
#define MAX_LOCK_FRAMES 10
/* Short-lived processes bring new keys without end, and no new entries to the dictionary. */
#define MAX_CACHED (1U << 17)

enum whose {
	OF_WAITER,
	OF_RELEASE,
	OF_HOLDER_NOW,
};

/* As a key of the cache, only the addresses in use count. */
struct raw_stack {
	uint32_t process_version; /* 0 without application frames */
	uint8_t nr_kernel;
	uint8_t type; /* of the lock whose own frames are left out, or WHOLE */
	uint8_t whose;
	uint8_t cuts; /* KONTEND_FLAG_KERNEL_CUT and KONTEND_FLAG_USER_CUT */
	uint64_t addresses[2 * KONTEND_MAX_STACK_DEPTH];
};

/* A call can be a function's last instruction, so look just before its return address. */
static bool find_function(const struct names *names, uint64_t address, struct kernel_symbol *symbol)
{
	return kallsyms_find(names->kallsyms, address - 1, symbol) && symbol->text;
}

static struct capture_frame kernel_frame(struct names *names, uint64_t address)
{
	struct capture_frame frame = { .address = address };
	struct kernel_symbol symbol;

	if (find_function(names, address, &symbol)) {
		frame.function = capture_add_text(names->capture, symbol.name);
		frame.offset = symbol.offset + 1;
		frame.object = capture_add_text(names->capture, symbol.module);
	}
	return frame;
}

uint32_t names_truncated_frame(struct names *names, bool user)
{
	const struct capture_frame frame = {
		.function = capture_add_text(names->capture, TRUNCATED_FRAME),
		.user = user,
	};

	return capture_add_frame(names->capture, &frame);
}

static const char *function_at(const struct names *names, uint64_t address)
{
	struct kernel_symbol symbol;

	return find_function(names, address, &symbol) ? symbol.name : "";
}

/* How many kernel frames come before the code that wanted the lock. The last one never does. */
static size_t count_lock_frames(struct names *names, const struct raw_stack *raw, uint32_t *lock)
{
	size_t count = 0, end;

	if (raw->type == WHOLE || !raw->nr_kernel)
		return 0;
	while (count < raw->nr_kernel &&
	       known_scheduler_function(function_at(names, raw->addresses[count])))
		count++;
	end = count + MAX_LOCK_FRAMES;
	for (size_t i = count; i < raw->nr_kernel && i < end; i++) {
		const char *function = function_at(names, raw->addresses[i]);
		const char *name = known_lock_of_function(raw->type, function);

		if (name && !*lock)
			*lock = capture_add_text(names->capture, name);
		if (known_sleep_function(raw->type, function))
			count = i + 1;
	}
	return count < raw->nr_kernel ? count : raw->nr_kernel - 1U;
}

static void add_kernel_frames(struct names *names, struct frame_list *list,
			      const struct raw_stack *raw, struct named_stack *stack)
{
	bool in_helpers = true;

	for (size_t i = count_lock_frames(names, raw, &stack->lock); i < raw->nr_kernel; i++) {
		struct capture_frame frame = kernel_frame(names, raw->addresses[i]);

		if (in_helpers)
			stack->caller = frame.function;
		in_helpers = in_helpers && raw->type != KONTEND_LOCK_SLEEP &&
			     is_lock_helper(capture_string(names->capture, stack->caller));
		list->ids[list->count++] = capture_add_frame(names->capture, &frame);
	}
	if (raw->cuts & KONTEND_FLAG_KERNEL_CUT)
		list->ids[list->count++] = names_truncated_frame(names, false);
}

static void add_holders_kernel_frames(struct names *names, struct frame_list *list,
				      const struct raw_stack *raw)
{
	bool was_interrupted = false;

	for (size_t i = 0; i < raw->nr_kernel; i++) {
		/* An interrupt leaves the address of the next instruction, which follows no call. */
		struct capture_frame frame =
			kernel_frame(names, raw->addresses[i] + was_interrupted);

		was_interrupted =
			is_interrupt_entry(capture_string(names->capture, frame.function));
		list->ids[list->count++] = capture_add_frame(names->capture, &frame);
	}
	if (raw->cuts & KONTEND_FLAG_KERNEL_CUT)
		list->ids[list->count++] = names_truncated_frame(names, false);
}

/* Add the frames from the holder's own code on. Returns false if not all fit. */
static bool add_holders_frames(struct names *names, struct frame_list *list,
			       const struct raw_stack *raw, const struct app_stack *app)
{
	const uint32_t in_kernel = KONTEND_KERNEL_TYPES | 1U << KONTEND_LOCK_FILE |
				   1U << KONTEND_LOCK_SYSV_SEMAPHORE;
	bool is_whole;
	size_t first;

	if (app->is_release && app->count && !lock_type_in(raw->type, in_kernel))
		return app_stack_add_from_caller(names, app, raw->type, list,
						 &(struct named_stack){ 0 });
	add_holders_kernel_frames(names, list, raw);
	is_whole = app_stack_add(names, app, list);
	if (app->is_release)
		first = holder_code_count_release(names->capture, raw->type, list->ids,
						  list->count);
	else
		first = holder_code_count_stop(names->capture, list->ids, list->count);
	list->count -= first;
	memmove(list->ids, list->ids + first, list->count * sizeof(*list->ids));
	return is_whole;
}

static struct named_stack name_new_stack(struct names *names, const struct raw_stack *raw,
					 size_t nr_user, uint32_t pid)
{
	struct app_stack app = { pid, raw->addresses + raw->nr_kernel, nr_user,
				 raw->whose == OF_RELEASE };
	struct named_stack stack = { .pid = pid };
	struct frame_list list = { .count = 0 };
	bool is_whole;

	if (raw->whose != OF_WAITER) {
		is_whole = add_holders_frames(names, &list, raw, &app);
	} else if (lock_type_in(raw->type, KONTEND_APPLICATION_TYPES) &&
		   raw->type != KONTEND_LOCK_SLEEP) {
		is_whole = app_stack_add_from_caller(names, &app, raw->type, &list, &stack);
	} else {
		add_kernel_frames(names, &list, raw, &stack);
		is_whole = app_stack_add(names, &app, &list);
	}
	/* A folded row has lost all its application frames, and one mark is enough. */
	if (!is_whole || raw->cuts == KONTEND_FLAG_USER_CUT ||
	    ((raw->cuts & KONTEND_FLAG_USER_CUT) && nr_user))
		list.ids[list.count++] = names_truncated_frame(names, true);
	stack.id = capture_add_stack(names->capture, list.ids, list.count);
	return stack;
}

/* @raw says whose it is, and has its type and its cuts. */
static struct named_stack name_stack(struct names *names, const struct kontend_record *record,
				     const struct kontend_stack *stack, struct raw_stack *raw,
				     uint32_t pid)
{
	size_t count = stack->nr_kernel + stack->nr_user;
	struct named_stack *named;
	bool added;

	names_check_generation(names);
	if (stack->nr_kernel > KONTEND_MAX_STACK_DEPTH || count > ARRAY_SIZE(raw->addresses))
		return (struct named_stack){ 0 };
	raw->nr_kernel = stack->nr_kernel;
	raw->cuts &= count ? KONTEND_FLAG_KERNEL_CUT | KONTEND_FLAG_USER_CUT : 0;
	memcpy(raw->addresses, kontend_stack_frames(record, stack), count * sizeof(uint64_t));
	if (!stack->nr_user)
		pid = 0;
	raw->process_version = pid ? processes_version(names->processes, pid) : 0;
	if (names->stacks.count >= MAX_CACHED)
		intern_clear(&names->stacks);
	names->stacks.value_size = sizeof(*named);
	named = intern_get(&names->stacks, raw,
			   offsetof(struct raw_stack, addresses) + count * sizeof(uint64_t),
			   &added);
	if (added)
		*named = name_new_stack(names, raw, stack->nr_user, pid);
	return *named;
}

struct named_stack stacks_name_wait(struct names *names, const struct kontend_record *record,
				    const struct kontend_key *key,
				    const struct kontend_stack *stack)
{
	bool is_sleep = (record->flags & KONTEND_FLAG_SLEEP) ||
			!lock_type_in(key->type, KONTEND_TRACED_TYPES);
	bool has_layout = key->class_kind >= KONTEND_CLASS_PRIVATE;
	uint32_t pid = key->waiter.pid;
	struct raw_stack raw;

	raw.type = is_sleep ? key->type : WHOLE;
	raw.whose = OF_WAITER;
	raw.cuts = record->flags;
	if (pid && stack->nr_user && has_layout)
		pid = processes_with_layout(names->processes, pid, key->class_id,
					    kontend_stack_frames(record, stack)[stack->nr_kernel]);
	return name_stack(names, record, stack, &raw, pid);
}

uint32_t names_holder_stack(struct names *names, const struct kontend_holder_stack_record *record,
			    unsigned int type, uint32_t pid)
{
	const struct kontend_stack *stack = &record->stack;
	struct raw_stack raw;

	raw.type = type;
	raw.whose = record->flags & KONTEND_HOLDER_STACK_NOW ? OF_HOLDER_NOW : OF_RELEASE;
	raw.cuts = record->header.flags;
	if (pid && stack->nr_user)
		pid = processes_with_layout(names->processes, pid, record->layout,
					    kontend_stack_frames(&record->header,
								 stack)[stack->nr_kernel]);
	return name_stack(names, &record->header, stack, &raw, pid).id;
}

uint32_t stacks_name_holder(struct names *names, const struct kontend_waiter_record *record)
{
	struct raw_stack raw;

	raw.type = WHOLE;
	raw.whose = OF_HOLDER_NOW;
	raw.cuts = record->header.flags & KONTEND_FLAG_HOLDER_CUT ? KONTEND_FLAG_KERNEL_CUT : 0;
	return name_stack(names, &record->header, &record->holder_stack, &raw,
			  record->key.holder.pid)
		.id;
}

int stacks_trim_sleeper(const struct names *names, const struct kontend_record *record,
			struct kontend_stack *stack)
{
	int type = -1;

	for (; stack->nr_kernel; stack->nr_kernel--, stack->offset += sizeof(uint64_t)) {
		uint64_t address = *kontend_stack_frames(record, stack);
		struct kernel_symbol symbol;

		if (!find_function(names, address, &symbol) ||
		    (!kallsyms_in_scheduler(names->kallsyms, address - 1) &&
		     !known_sleep_helper(symbol.name) && known_lock_function(symbol.name) < 0))
			break;
		if (type < 0)
			type = known_lock_function(symbol.name);
	}
	return type;
}
