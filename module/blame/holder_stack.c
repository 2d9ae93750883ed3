// SPDX-License-Identifier: GPL-2.0-only
#include "blame/holder_stack.h"

#include <linux/sched/task_stack.h>

#include "blame/store.h"
#include "describe/app_stack.h"
#include "describe/frame_hash.h"
#include "describe/known_stacks.h"
#include "recorder/dispatch.h"

#define MAX_FRAMES \
	((KONTEND_STORED_BYTES - sizeof(struct kontend_holder_stack_record)) / sizeof(u64))
/* A CPU takes a stack sample only once unknown code has held locks for this long. */
#define SAMPLE_NS (250 * NSEC_PER_USEC)
/* The ids of holders' samples differ from all others by this bit. */
#define SAMPLE_ID BIT_ULL(62)

struct scratch {
	struct kontend_wait wait; /* for its frames */
	struct kontend_sleep application;
	u64 unsampled_ticks;
	u64 last_sample_id;
};

static struct scratch __percpu *scratches __read_mostly;
static struct kontend_walk_cache __percpu *walk_caches;

/* Returns the id of the sample that stands for the frames without rules, or 0. */
static u64 take_sample(struct scratch *scratch, bool is_kernel_lock, u64 held_ticks)
{
	scratch->unsampled_ticks += held_ticks;
	if (kontend_clock_to_ns(scratch->unsampled_ticks) < SAMPLE_NS)
		return 0;
	scratch->unsampled_ticks = 0;
	scratch->application.held_kernel_lock = is_kernel_lock;
	scratch->last_sample_id += KONTEND_MAX_CPUS;
	return kontend_dispatch_sample_holder(&scratch->application, scratch->last_sample_id) ?
		       scratch->last_sample_id :
		       0;
}

static __always_inline bool has_application_frames(void)
{
	return in_task() && kontend_task_is_application(current) &&
	       user_mode(task_pt_regs(current));
}

static void walk_application(struct kontend_sleep *application)
{
	kontend_sleep_reset(application);
	application->task = current;
	application->regs = task_pt_regs(current);
	application->depth = READ_ONCE(kontend_needs.app_depth);
	if (has_application_frames())
		kontend_app_stack_walk(application, current->mm);
}

static void fill(struct kontend_holder_stack_record *record, struct scratch *scratch, u64 sample_id)
{
	struct kontend_wait *wait = &scratch->wait;
	u8 flags = wait->record.header.flags;
	struct kontend_stack stack = { .offset = sizeof(*record), .nr_kernel = wait->nr_kernel };

	kontend_app_stack_give(&scratch->application, sample_id, wait);
	flags |= wait->record.header.flags;
	stack.nr_user = min_t(unsigned int, wait->nr_user, MAX_FRAMES - stack.nr_kernel);
	if (stack.nr_user < wait->nr_user)
		flags |= KONTEND_FLAG_USER_CUT;

	*record = (struct kontend_holder_stack_record){
		.header.type = KONTEND_RECORD_HOLDER_STACK,
		.header.size = sizeof(*record) + kontend_stack_bytes(stack),
		.header.flags = flags,
		.layout = scratch->application.layout,
		.stack = stack,
	};
	kontend_copy_frames((u64 *)(record + 1), wait, stack);
}

/* The application's id is rotated, or its frames' terms would add to those of the kernel's. */
static __always_inline u64 id_of(const struct scratch *scratch, u64 application_id)
{
	return kontend_store_id(
		kontend_hash_frame(scratch->wait.kernel_hash, rol64(application_id, 32)));
}

/* This goes on from where kontend_holder_stack_recall() has failed. */
u64 kontend_holder_stack_store(bool is_kernel_lock, u64 held_ticks)
{
	struct scratch *scratch = raw_cpu_ptr(scratches);
	struct kontend_record *record;
	u64 id, sample_id = 0;

	walk_application(&scratch->application);
	if (unlikely(scratch->application.end == KONTEND_WALK_NO_RULE))
		sample_id = take_sample(scratch, is_kernel_lock, held_ticks);
	id = id_of(scratch, kontend_app_stack_id(&scratch->application) + sample_id);
	record = kontend_store_begin(id);
	if (record) {
		fill((void *)record, scratch, sample_id);
		kontend_store_commit(record, id);
	}
	return id;
}

/* Returns the current stack's id if that is known and in the store, or else 0. */
u64 kontend_holder_stack_recall(const struct kontend_origin *origin, u32 hint)
{
	struct scratch *scratch = raw_cpu_ptr(scratches);
	u64 id = 0;

	if (has_application_frames())
		id = kontend_app_stack_recall(scratch->application.cache, task_pt_regs(current),
					      READ_ONCE(kontend_needs.app_depth));
	if (origin)
		kontend_stack_recall(&scratch->wait, origin, hint + id, true,
				     READ_ONCE(kontend_needs.holder_depth));
	else
		kontend_stack_set(&scratch->wait, 0, 0, false);
	return likely(id) ? kontend_store_keep(id_of(scratch, id)) : 0;
}

size_t kontend_holder_stacks_bytes(void)
{
	return num_possible_cpus() * (sizeof(struct scratch) + sizeof(struct kontend_walk_cache));
}

int kontend_holder_stacks_alloc(void)
{
	unsigned int cpu;

	scratches = alloc_percpu(struct scratch);
	walk_caches = alloc_percpu(struct kontend_walk_cache);
	if (!scratches || !walk_caches) {
		kontend_holder_stacks_free();
		return -ENOMEM;
	}
	for_each_possible_cpu(cpu) {
		struct scratch *scratch = per_cpu_ptr(scratches, cpu);

		scratch->application.cache = per_cpu_ptr(walk_caches, cpu);
		scratch->application.frames = scratch->application.walked;
		scratch->application.wants_idle = true;
		scratch->application.is_holder = true;
		scratch->last_sample_id = SAMPLE_ID | cpu;
	}
	return 0;
}

void kontend_holder_stacks_free(void)
{
	free_percpu(walk_caches);
	free_percpu(scratches);
}
