// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/app_stacks.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "capture/labels.h"
#include "capture/wrappers.h"
#include "names/app_places.h"
#include "names/perf_map.h"
#include "names/processes.h"
#include "names/runtimes.h"
#include "shared/lock_functions.h"
#include "util/alloc.h"

/* A runtime's code for a lock ends within this many frames, inlined ones included. */
#define MAX_RUNTIME_FRAMES 24

/* These all take the lock of an arena, which goes by the first one's name. */
#define ALLOCATOR "malloc"
static const char allocator_functions[] =
	"malloc free calloc realloc reallocarray memalign posix_memalign aligned_alloc valloc pvalloc mallinfo mallinfo2 malloc_trim malloc_stats malloc_info mallopt";

/* Where a frame is. */
struct place {
	struct binary *binary; /* NULL if it is in no file */
	uint64_t address; /* as that file has it */
};

static struct place find_place(struct names *names, uint32_t pid, uint64_t address)
{
	struct place place = { 0 };

	if (pid)
		place.binary = processes_find_code(names->processes, pid, address, &place.address);
	if (place.binary)
		place.address = binary_address(place.binary, place.address);
	return place;
}

static bool find_jit_frame(struct names *names, uint32_t pid, bool is_return,
			   struct capture_frame *frame)
{
	uint64_t offset;
	const char *name = pid ? processes_jit_name(names->processes, pid,
						    frame->address - is_return, &offset) :
				 NULL;

	if (!name)
		return false;
	frame->function = capture_add_text(names->capture, name);
	frame->offset = offset + is_return;
	frame->object = capture_add_text(names->capture, PERF_MAP_OBJECT);
	return true;
}

/*
 * The first address is where the thread ran. Any other may be the application's data, which a bad
 * frame pointer led to, so it is kept only if it is known to be code. One frame with no address
 * stands for those that were left out between two that are kept.
 */
bool app_stack_add(struct names *names, const struct app_stack *stack, struct frame_list *list)
{
	const struct capture_frame unknown = { .user = 1 };
	const size_t capacity = ARRAY_SIZE(list->ids) - 1;
	bool gap = false;

	for (size_t i = 0; i < stack->count; i++) {
		struct capture_frame frame = { .address = stack->addresses[i], .user = 1 };
		bool is_return = i > 0;
		struct place place = find_place(names, stack->pid, frame.address - is_return);
		const struct app_file file = { .binary = place.binary, .is_urgent = true };

		if (find_jit_frame(names, stack->pid, is_return, &frame)) {
			place.binary = NULL;
		} else if (!place.binary && is_return) {
			gap = true;
			continue;
		}
		if (list->count + gap >= capacity)
			return false;
		if (gap)
			list->ids[list->count++] = capture_add_frame(names->capture, &unknown);
		gap = false;
		if (place.binary)
			list->count += app_places_frames(names->app_places, &file, place.address,
							 frame.address, is_return,
							 list->ids + list->count,
							 capacity - list->count);
		else
			list->ids[list->count++] = capture_add_frame(names->capture, &frame);
	}
	return list->count < capacity;
}

static const struct capture_frame *frame_at(const struct names *names,
					    const struct frame_list *list, size_t index)
{
	return capture_frame(names->capture, list->ids[index]);
}

static const char *function_at(const struct names *names, const struct frame_list *list,
			       size_t index)
{
	return capture_string(names->capture, frame_at(names, list, index)->function);
}

static bool is_in_libc(const struct names *names, const struct frame_list *list, size_t index)
{
	return is_c_library(capture_string(names->capture, frame_at(names, list, index)->object));
}

static bool is_exported(struct names *names, uint32_t pid, const struct frame_list *list,
			size_t index)
{
	struct place place = find_place(names, pid, frame_at(names, list, index)->address - 1);

	return place.binary && binary_exports(place.binary, place.address);
}

/*
 * A library's function that ends in a jump leaves only an inner one on the stack. Give the frame
 * at @index the name by which the next one called it, if that is a wrapper's or @any will do.
 */
static bool name_by_call(struct names *names, uint32_t pid, struct frame_list *list, size_t index,
			 bool any)
{
	struct capture_frame frame = *frame_at(names, list, index);
	struct place call = { 0 };
	bool named;
	char *name;

	if (index + 1 < list->count)
		call = find_place(names, pid, frame_at(names, list, index + 1)->address - 1);
	name = call.binary ? binary_import(call.binary, call.address + 1) : NULL;
	named = name && (any || is_wrapper(name));
	if (named) {
		frame.function = capture_add_text(names->capture, name);
		frame.offset = 0;
		list->ids[index] = capture_add_frame(names->capture, &frame);
	}
	free(name);
	return named;
}

/* The C library may want a lock itself. Then the innermost function that programs know did. */
static size_t skip_libc(struct names *names, uint32_t pid, struct frame_list *list)
{
	size_t count = 0;

	while (count < list->count && is_in_libc(names, list, count))
		count++;
	for (size_t i = 0; i < count; i++) {
		bool is_entry = i + 1 == count;

		if (!is_exported(names, pid, list, i) &&
		    !(is_entry && name_by_call(names, pid, list, i, true)))
			continue;
		if ((is_entry || *function_at(names, list, i) != '_') &&
		    !is_wrapper(function_at(names, list, i)))
			return i;
	}
	return count;
}

/* Matching a name against the patterns is slow, and most names are in many stacks. */
static struct runtime_function look_up_function(struct names *names, unsigned int type,
						uint32_t function)
{
	const uint32_t key[] = { type, function };
	const char *name = capture_string(names->capture, function);
	bool added;
	struct runtime_function *known = intern_get(&names->functions, key, sizeof(key), &added);

	if (added)
		*known = (struct runtime_function){ runtime_lock_name(type, name),
						    runtime_is_lock_code(type, name) };
	return *known;
}

static size_t skip_runtime(struct names *names, unsigned int type, const struct frame_list *list,
			   uint32_t *lock)
{
	const char *name = runtime_lock_name(type, NULL);
	size_t count = 0;

	for (size_t i = 0; i < MIN(list->count, MAX_RUNTIME_FRAMES); i++) {
		struct runtime_function known =
			look_up_function(names, type, frame_at(names, list, i)->function);

		name = name ?: known.lock_name;
		if (known.is_lock_code)
			count = i + 1;
	}
	*lock = capture_add_text(names->capture, name ?: "");
	return count;
}

static size_t skip_wrappers(struct names *names, uint32_t pid, struct frame_list *list,
			    size_t first)
{
	do
		first += wrappers_count(names->capture, list->ids + first, list->count - first);
	while (!frame_at(names, list, first)->function &&
	       name_by_call(names, pid, list, first, false));
	return first;
}

/*
 * A function that ends by unlocking jumps to the lock's code, and is in no frame by then. If the
 * frame at @first called such a one, put it before that frame and return true.
 */
static bool restore_tail_caller(struct names *names, const struct app_stack *stack,
				unsigned int type, struct frame_list *list, size_t first)
{
	const struct capture_frame *callee = frame_at(names, list, first - 1);
	uint64_t address = frame_at(names, list, first)->address, offset = 0;
	struct place call = find_place(names, stack->pid, address - 1);
	struct capture_frame frame = { .object = frame_at(names, list, first)->object, .user = 1 };
	uint64_t target = 0;
	char *name;

	if (call.binary && address != callee->address && !is_in_libc(names, list, first))
		target = binary_callee(call.binary, call.address + 1);
	if (!target)
		return false;
	name = binary_symbol(call.binary, target, &offset);
	frame.function = capture_add_text(names->capture, name ?: "");
	frame.offset = name ? offset : target;
	frame.address = address - (call.address + 1) + target;
	free(name);
	if ((frame.object == callee->object && frame.function == callee->function) ||
	    is_wrapper(capture_string(names->capture, frame.function)) ||
	    look_up_function(names, type, frame.function).is_lock_code)
		return false;
	list->ids[first - 1] = capture_add_frame(names->capture, &frame);
	return true;
}

static uint32_t name_caller(struct names *names, const struct frame_list *list)
{
	char *label;
	uint32_t id;

	if (!frame_at(names, list, 0)->object)
		return 0;
	if (is_in_libc(names, list, 0) &&
	    kontend_has_word(allocator_functions, function_at(names, list, 0)))
		return capture_add_text(names->capture, ALLOCATOR);
	label = frame_label(names->capture, list->ids[0]);
	id = capture_add_text(names->capture, label);
	free(label);
	return id;
}

/* A capital letter tells a class from a namespace. A template's arguments can hold anything. */
static uint32_t name_class(struct names *names, const char *function)
{
	const char *end = function + strcspn(function, "<({ "), *start;
	char *name;
	uint32_t id;

	if (*end != '<')
		end = memrchr(function, ':', end - function);
	else if (!strstr(end, ">::"))
		return 0;
	if (!end)
		return 0;
	while (end > function && end[-1] == ':')
		end--;
	start = memrchr(function, ':', end - function);
	if (!isupper((unsigned char)(start ? start[1] : *function)))
		return 0;
	name = xasprintf("%.*s", (int)(end - function), function);
	id = capture_add_text(names->capture, name);
	free(name);
	return id;
}

static bool is_vague(const struct names *names, const struct frame_list *list)
{
	if (!frame_at(names, list, 0)->function)
		return list->count == 1 && is_in_libc(names, list, 0);
	return is_wrapper(function_at(names, list, 0));
}

bool app_stack_add_from_caller(struct names *names, const struct app_stack *stack,
			       unsigned int type, struct frame_list *list,
			       struct named_stack *named)
{
	bool is_whole = app_stack_add(names, stack, list);
	size_t first = 0;

	if (lock_type_in(type, KONTEND_RUNTIME_TYPES))
		first = skip_runtime(names, type, list, &named->lock);
	if (!list->count)
		return is_whole;
	first = first ?: skip_libc(names, stack->pid, list);
	first = skip_wrappers(names, stack->pid, list, MIN(first, list->count - 1));
	/* Where the caller's code is unknown, what it called says more. */
	if (first && !frame_at(names, list, first)->object)
		first--;
	else if (first && stack->is_release)
		first -= restore_tail_caller(names, stack, type, list, first);
	list->count -= first;
	memmove(list->ids, list->ids + first, list->count * sizeof(*list->ids));
	named->caller = name_caller(names, list);
	named->class_name = name_class(names, function_at(names, list, 0));
	named->is_vague = is_vague(names, list);
	return is_whole;
}
