// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/ladder.h"

#include <string.h>
#include <sys/param.h>

#include "capture/holder_code.h"
#include "layout/capture_file.h"
#include "util/alloc.h"
#include "util/weights.h"

/* It stands for every address in an application. Only a mark has none. */
#define ANY_ADDRESS 1

struct step {
	uint64_t weight; /* 0 until it has been weighed */
	uint32_t next; /* its own id if it is the last */
};

static uint32_t next_task(const struct ladder *ladder, uint32_t id)
{
	struct capture_task task = *capture_task(ladder->capture, id);
	uint32_t merged = capture_add_text(ladder->capture, LABEL_MERGED);

	if ((ladder->keeps & KEEP_THREAD) || (!task.pid && !task_is_merged(&task)))
		return id;
	if (task.tid) {
		task.process_comm = task.process_comm ?: task.comm;
		task.tid = 0;
		task.comm = ladder->keeps & KEEP_COMM ? task.comm : merged;
	} else if (task.pid && !(ladder->keeps & KEEP_PROCESS)) {
		task.pid = 0;
		task.ancestors = merged;
	} else if (!(ladder->keeps & KEEP_CGROUP)) {
		task.cgroup = 0;
		task.pod = 0;
	}
	return capture_add_task(ladder->capture, &task);
}

static uint32_t next_lock(const struct ladder *ladder, uint32_t id)
{
	struct capture_lock lock = *capture_lock(ladder->capture, id);

	if (ladder->keeps & KEEP_INSTANCE)
		return id;
	if (lock.address || lock.pid || lock.memory) {
		lock.address = 0;
		lock.pid = 0;
		lock.memory = 0;
	} else if (!(ladder->keeps & KEEP_OBJECT)) {
		lock.object = 0;
	}
	return capture_add_lock(ladder->capture, &lock);
}

/* Each process has the same code at other addresses. */
static uint32_t without_addresses(struct capture *capture, uint32_t id)
{
	uint32_t copy[FILE_MAX_STACK_FRAMES];
	size_t count;
	const uint32_t *frames = capture_stack(capture, id, &count);

	for (size_t i = 0; i < count; i++) {
		struct capture_frame frame = *capture_frame(capture, frames[i]);

		if (frame.user && frame.address)
			frame.address = ANY_ADDRESS;
		copy[i] = capture_add_frame(capture, &frame);
	}
	return capture_add_stack(capture, copy, count);
}

static uint32_t up_to_caller(struct capture *capture, uint32_t id, bool is_application)
{
	uint32_t caller = holder_code_caller(capture, id, is_application);
	struct capture_frame mark = { .function = capture_add_text(capture, LABEL_MERGED) };
	uint32_t copy[FILE_MAX_STACK_FRAMES];
	size_t count, kept = 1;
	const uint32_t *frames = capture_stack(capture, id, &count);

	if (!caller)
		return id;
	while (frames[kept - 1] != caller)
		kept++;
	/* A wrapper is a holder's caller only if a frame follows it. */
	if (capture_frame(capture, frames[0])->user)
		kept = MAX(kept, 2);
	if (kept >= count)
		return id;
	mark.user = capture_frame(capture, frames[kept - 1])->user;
	memcpy(copy, frames, kept * sizeof(*frames));
	copy[kept] = capture_add_frame(capture, &mark);
	return capture_add_stack(capture, copy, kept + 1);
}

static uint32_t next_stack(const struct ladder *ladder, uint32_t id)
{
	uint32_t next =
		ladder->keeps & KEEP_CODE_ADDRESSES ? id : without_addresses(ladder->capture, id);

	if (next != id || (ladder->keeps & KEEP_FRAMES))
		return next;
	return up_to_caller(ladder->capture, id, ladder->keeps & KEEP_PROGRAMS_CALLER);
}

static void count_instance(struct ladder *ladder, uint32_t id)
{
	const struct capture_lock *lock = capture_lock(ladder->capture, id);

	ladder->nr_instances = xgrow(ladder->nr_instances, &ladder->names_capacity,
				     lock->name + 1UL, sizeof(*ladder->nr_instances));
	ladder->nr_instances[lock->name]++;
}

static uint32_t first_sight(struct ladder *ladder, uint32_t id)
{
	if (ladder->kind != CAPTURE_LOCK)
		return ladder->kind == CAPTURE_TASK ? next_task(ladder, id) :
						      next_stack(ladder, id);
	count_instance(ladder, id);
	return next_lock(ladder, id);
}

void ladder_weigh(struct ladder *ladder, uint32_t id, uint64_t ns)
{
	for (;;) {
		struct step *step;

		ladder->steps =
			xgrow(ladder->steps, &ladder->capacity, id + 1UL, sizeof(*ladder->steps));
		step = &ladder->steps[id];
		if (!step->weight)
			step->next = first_sight(ladder, id);
		step->weight += ns;
		step->weight = step->weight ?: 1;
		if (step->next == id)
			return;
		id = step->next;
	}
}

void ladder_sort(struct ladder *ladder)
{
	ladder->weights = xcalloc(ladder->capacity, sizeof(*ladder->weights));
	for (size_t id = 0; id < ladder->capacity; id++) {
		if (ladder->steps[id].weight && ladder->steps[id].next != id)
			ladder->weights[ladder->nr_weights++] = ladder->steps[id].weight;
	}
	weights_sort(ladder->weights, ladder->nr_weights);
}

uint32_t ladder_climb(const struct ladder *ladder, uint32_t id, size_t nr_kept)
{
	uint64_t bar = weights_bar(ladder->weights, ladder->nr_weights, nr_kept);

	/* A table counts a class's locks, so a flood of other locks must not cost it a few. */
	if (ladder->kind == CAPTURE_LOCK &&
	    ladder->nr_instances[capture_lock(ladder->capture, id)->name] <= nr_kept)
		return id;
	while (ladder->steps[id].weight <= bar && ladder->steps[id].next != id)
		id = ladder->steps[id].next;
	return id;
}

void ladder_destroy(struct ladder *ladder)
{
	free(ladder->steps);
	free(ladder->weights);
	free(ladder->nr_instances);
}
