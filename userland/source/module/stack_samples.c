// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/stack_samples.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "names/unwind.h"
#include "shared/lock_types.h"
#include "source/module/device.h"
#include "util/alloc.h"

/* Once this many stacks are kept, the older half is forgotten. */
#define MAX_STACKS 16384

struct stack_samples {
	struct source_context *context;
	struct kontend *device;
	struct intern stacks; /* a sample's id -> struct unwound_stack */
	struct intern older;

	struct completed {
		struct kontend_record header;
		struct kontend_key key;
		struct kontend_stack stack;
		uint64_t frames[2 * KONTEND_MAX_STACK_DEPTH];
	} completed;
};

struct stack_samples *stack_samples_new(struct source_context *context, struct kontend *device)
{
	struct stack_samples *samples = xcalloc(1, sizeof(*samples));

	samples->context = context;
	samples->device = device;
	samples->stacks.value_size = sizeof(struct unwound_stack);
	samples->older = samples->stacks;
	return samples;
}

void stack_samples_free(struct stack_samples *samples)
{
	intern_clear(&samples->stacks);
	intern_clear(&samples->older);
	free(samples);
}

int stack_samples_add(struct stack_samples *samples, const struct kontend_record *record)
{
	const struct kontend_stack_sample_record *sample = (const void *)record;
	struct kontend_teach teach;

	if (samples->stacks.count >= MAX_STACKS / 2) {
		intern_clear(&samples->older);
		samples->older = samples->stacks;
		samples->stacks = (struct intern){ .value_size = sizeof(struct unwound_stack) };
	}
	names_unwind(samples->context->names, sample,
		     intern_get(&samples->stacks, &sample->id, sizeof(sample->id), NULL), &teach);
	return teach.nr_rules ? kontend_teach(samples->device, &teach) : 0;
}

static int take_sample(const struct kontend_record *record, void *samples)
{
	return record->type == KONTEND_RECORD_STACK_SAMPLE ? stack_samples_add(samples, record) : 0;
}

int stack_samples_read(struct stack_samples *samples)
{
	uint64_t unsampled;
	int err = kontend_read_stack_samples(samples->device, &unsampled, take_sample, samples);

	return err == -ENODATA || err == -ENXIO ? 0 : device_explain(err, "read stack samples");
}

static const struct unwound_stack *find(const struct stack_samples *samples, uint64_t id)
{
	return intern_find(&samples->stacks, &id, sizeof(id)) ?:
		       intern_find(&samples->older, &id, sizeof(id));
}

static void apply(struct completed *completed, const struct unwound_stack *stack)
{
	struct kontend_key *key = &completed->key;

	if (stack->type != key->type) {
		key->type = stack->type;
		key->lock = stack->lock;
		key->holder = (struct kontend_task){ 0 };
		key->holder_state = KONTEND_HOLDER_UNKNOWN;
		completed->stack.nr_kernel = 0;
		completed->header.flags &= ~KONTEND_FLAG_KERNEL_CUT;
	}
	if (!stack->cut)
		completed->header.flags &= ~KONTEND_FLAG_USER_CUT;
	completed->stack.nr_user = stack->nr_frames;
	memcpy(completed->frames + completed->stack.nr_kernel, stack->frames,
	       stack->nr_frames * sizeof(uint64_t));
}

void stack_samples_complete(struct stack_samples *samples, struct wait_place *place)
{
	const uint64_t *frames = kontend_stack_frames(place->record, place->stack);
	struct completed *completed = &samples->completed;
	size_t nr_kernel = place->stack->nr_kernel;
	const struct unwound_stack *stack;

	if (!(place->record->flags & KONTEND_FLAG_SAMPLED))
		return;
	stack = find(samples, frames[nr_kernel]);
	if (!stack && !stack_samples_read(samples))
		stack = find(samples, frames[nr_kernel]);

	completed->header = *place->record;
	completed->header.flags &= ~KONTEND_FLAG_SAMPLED;
	completed->key = *place->key;
	completed->stack = (struct kontend_stack){ offsetof(struct completed, frames), nr_kernel,
						   place->stack->nr_user - 1 };
	memcpy(mempcpy(completed->frames, frames, nr_kernel * sizeof(*frames)),
	       frames + nr_kernel + 1, completed->stack.nr_user * sizeof(*frames));
	if (stack)
		apply(completed, stack);
	*place = (struct wait_place){ &completed->header, &completed->key, &completed->stack };
}
