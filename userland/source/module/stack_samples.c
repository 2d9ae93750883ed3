// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/stack_samples.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "capture/lock_types.h"
#include "names/unwind.h"
#include "os/clock.h"
#include "source/machine.h"
#include "source/module/device.h"
#include "source/module/hidden_locks.h"
#include "source/module/lessons.h"
#include "util/alloc.h"

/* Once this many stacks are kept, the half that was used longest ago is forgotten. */
#define MAX_STACKS 16384
/* Naming rows can take long, and the module has room for few samples. */
#define READ_PAUSE_NS (10 * NS_PER_MS)

struct stack_samples {
	struct source_context *context;
	struct spool *spool;
	struct unwinder *unwinder;
	struct lessons lessons;
	struct intern stacks; /* a sample's id -> struct unwound_stack */
	struct intern older;
	uint64_t read_ns;

	unsigned int hidden; /* of the tasks that the filter names */
	struct hidden_locks others;
	bool saw_runtime; /* a lock that only its stack tells from idling */
	uint64_t unsampled; /* in the period that began at @period_ns, and not counted yet */
	uint64_t period_ns;

	struct completed {
		struct kontend_record header;
		struct kontend_key key;
		struct kontend_stack stack;
		uint64_t frames[2 * KONTEND_MAX_STACK_DEPTH];
	} completed;
};

struct stack_samples *stack_samples_new(struct source_context *context, struct kontend *device,
					struct spool *spool)
{
	struct stack_samples *samples = xcalloc(1, sizeof(*samples));

	samples->context = context;
	samples->spool = spool;
	samples->unwinder = unwinder_new();
	samples->lessons.device = device;
	samples->stacks.value_size = sizeof(struct unwound_stack);
	samples->older = samples->stacks;
	return samples;
}

void stack_samples_free(struct stack_samples *samples)
{
	lessons_destroy(&samples->lessons);
	hidden_locks_destroy(&samples->others);
	unwinder_free(samples->unwinder);
	intern_clear(&samples->stacks);
	intern_clear(&samples->older);
	free(samples);
}

static const struct unwound_stack *keep(struct stack_samples *samples, uint64_t id,
					struct unwound_stack stack)
{
	if (samples->stacks.count >= MAX_STACKS / 2) {
		intern_clear(&samples->older);
		samples->older = samples->stacks;
		samples->stacks = (struct intern){ .value_size = sizeof(stack) };
	}
	return memcpy(intern_get(&samples->stacks, &id, sizeof(id), NULL), &stack, sizeof(stack));
}

static const struct unwound_stack *find(struct stack_samples *samples, uint64_t id)
{
	const struct unwound_stack *stack = intern_find(&samples->stacks, &id, sizeof(id));

	if (stack)
		return stack;
	stack = intern_find(&samples->older, &id, sizeof(id));
	return stack ? keep(samples, id, *stack) : NULL;
}

/* Sleeps that got no sample looked idle, and were so unless a runtime's locks are in use. */
static void count_unsampled(struct stack_samples *samples, uint64_t count)
{
	struct capture_period *period = &samples->context->open.period;

	if (samples->period_ns != period->start_ns)
		samples->unsampled = 0;
	samples->period_ns = period->start_ns;
	samples->unsampled += count;
	if (!samples->saw_runtime)
		return;
	period->missed += samples->unsampled;
	samples->unsampled = 0;
}

static void note_type(struct stack_samples *samples, unsigned int type)
{
	if (samples->saw_runtime || !lock_type_in(type, KONTEND_RUNTIME_TYPES))
		return;
	samples->saw_runtime = true;
	count_unsampled(samples, 0);
}

int stack_samples_take(const struct kontend_record *record, void *data)
{
	const struct kontend_stack_sample_record *sample = (const void *)record;
	struct stack_samples *samples = data;
	struct source_context *context = samples->context;
	struct unwound unwound;

	if (record->type != KONTEND_RECORD_STACK_SAMPLE)
		return 0;
	spool_begin(samples->spool);
	unwinder_run(samples->unwinder, context->names, sample, machine_now_ns(), &unwound);
	spool_end(samples->spool);
	/* Idle threads must not push out the stack of a wait that is still open. */
	if (!unwound.was_idle || unwound.stack.type != KONTEND_LOCK_SLEEP || sample->wants_idle)
		keep(samples, sample->id, unwound.stack);
	note_type(samples, unwound.stack.type);
	if (sample->is_holder)
		unwound.hidden = 0;
	if (request_filters_tasks(&context->request))
		samples->hidden |= unwound.hidden;
	else if (unwound.hidden)
		hidden_locks_note(&samples->others, sample->pid, unwound.hidden);
	context->open.period.hidden |= samples->hidden;
	return lessons_teach(&samples->lessons, &unwound.teach, unwound.provisional);
}

int stack_samples_drain(struct stack_samples *samples, uint64_t *unsampled)
{
	return spool_read_samples(samples->spool, unsampled, stack_samples_take, samples);
}

int stack_samples_read(struct stack_samples *samples)
{
	uint64_t unsampled = 0;
	int err = lessons_expire(&samples->lessons) ?: stack_samples_drain(samples, &unsampled);

	samples->read_ns = machine_now_ns();
	count_unsampled(samples, unsampled);
	samples->context->open.period.hidden |= samples->hidden |
						hidden_locks_of_busy(&samples->others);
	return err == -ENODATA || err == -ENXIO ? 0 : device_explain(err, "read stack samples");
}

const struct unwound_stack *stack_samples_find(struct stack_samples *samples, uint64_t id)
{
	const struct unwound_stack *stack = find(samples, id);

	return stack || stack_samples_read(samples) ? stack : find(samples, id);
}

static void apply(struct completed *completed, const struct unwound_stack *stack, bool has_blame)
{
	struct kontend_key *key = &completed->key;

	if (stack->type != key->type) {
		key->type = stack->type;
		key->lock = stack->lock;
		key->class_kind = stack->lock && stack->shared ? KONTEND_CLASS_SHARED :
								 KONTEND_CLASS_PRIVATE;
		key->class_id = stack->layout;
		key->class_offset = 0;
		/* A blame comes from the release, and holds whatever the lock is. */
		if (!has_blame || key->type == KONTEND_LOCK_SLEEP) {
			key->holder = (struct kontend_task){ 0 };
			key->holder_state = KONTEND_HOLDER_UNKNOWN;
		}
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

	note_type(samples, place->key->type);
	/* An error shows again at the next sweep. */
	if (place->record->type != KONTEND_RECORD_WAIT &&
	    machine_now_ns() - samples->read_ns > READ_PAUSE_NS)
		stack_samples_read(samples);
	if (!(place->record->flags & KONTEND_FLAG_SAMPLED))
		return;
	stack = stack_samples_find(samples, frames[nr_kernel]);

	completed->header = *place->record;
	completed->header.flags &= ~(KONTEND_FLAG_SAMPLED | KONTEND_FLAG_BLAME);
	completed->key = *place->key;
	completed->stack = (struct kontend_stack){ offsetof(struct completed, frames), nr_kernel,
						   place->stack->nr_user - 1 };
	memcpy(mempcpy(completed->frames, frames, nr_kernel * sizeof(*frames)),
	       frames + nr_kernel + 1, completed->stack.nr_user * sizeof(*frames));
	if (stack)
		apply(completed, stack, place->record->flags & KONTEND_FLAG_BLAME);
	*place = (struct wait_place){ &completed->header, &completed->key, &completed->stack };
}
