// SPDX-License-Identifier: GPL-2.0-only
/* Profilers have all their memory from the start, so that any context can add to them. */
#include "annotate/profiler.h"

#include <kontend/trace.h>
#include <linux/vmalloc.h>

#include "annotate/annotations.h"
#include "annotate/names.h"
#include "describe/task.h"

#define STAMP_BUSY U32_MAX

struct slot {
	/* The epoch of this slot's interval, or STAMP_BUSY while that is being written. */
	u32 stamp;
	u32 name;
	u32 level;
	u32 tid;
	u64 start_ns;
	u64 end_ns;
};

struct kontend_profiler {
	/* The epoch, which each reset advances, times 2^32, plus the slots taken in it. */
	atomic64_t state;
	atomic64_t dropped;
	u64 base_ns;
	u32 nr_slots;
	DECLARE_BITMAP(counted, KONTEND_NAME_IDS);
	atomic64_t counters[KONTEND_NAME_IDS]; /* by name */
	struct slot slots[];
};

static struct kontend_profiler *default_profiler __read_mostly;

int kontend_profiler_new_sized(struct kontend_profiler **profiler, u32 intervals)
{
	*profiler = NULL;
	if (intervals > KONTEND_MAX_INTERVALS)
		return -EINVAL;
	*profiler = vzalloc(struct_size(*profiler, slots, intervals));
	if (!*profiler)
		return -ENOMEM;
	(*profiler)->nr_slots = intervals;
	kontend_profiler_reset(*profiler, 0);
	return 0;
}
EXPORT_SYMBOL_GPL(kontend_profiler_new_sized);

void kontend_profiler_free(struct kontend_profiler *profiler)
{
	vfree(profiler);
}
EXPORT_SYMBOL_GPL(kontend_profiler_free);

void kontend_profiler_reset(struct kontend_profiler *profiler, u64 base_ns)
{
	struct kontend_profiler *own = profiler ?: default_profiler;
	s64 state = atomic64_read(&own->state);
	unsigned int name;

	while (!atomic64_try_cmpxchg(&own->state, &state, (state | U32_MAX) + 1))
		;
	atomic64_set(&own->dropped, 0);
	WRITE_ONCE(own->base_ns, base_ns ?: kontend_time_ns());
	for_each_set_bit(name, own->counted, KONTEND_NAME_IDS) {
		if (atomic64_read(&own->counters[name]))
			kontend_profiler_set(profiler, name, 0);
	}
}
EXPORT_SYMBOL_GPL(kontend_profiler_reset);

u64 kontend_profiler_base_ns(struct kontend_profiler *profiler)
{
	return READ_ONCE((profiler ?: default_profiler)->base_ns);
}
EXPORT_SYMBOL_GPL(kontend_profiler_base_ns);

u64 kontend_profiler_dropped(struct kontend_profiler *profiler)
{
	return profiler ? atomic64_read(&profiler->dropped) : 0;
}
EXPORT_SYMBOL_GPL(kontend_profiler_dropped);

static bool keep(struct kontend_profiler *profiler, const struct slot *interval)
{
	s64 state = atomic64_read(&profiler->state);
	struct slot *slot;
	u32 stamp;

	do {
		if (lower_32_bits(state) == profiler->nr_slots)
			return false;
	} while (!atomic64_try_cmpxchg(&profiler->state, &state, state + 1));

	/* Across a reset, two writers can get the same slot. The second drops its interval. */
	slot = &profiler->slots[lower_32_bits(state)];
	stamp = READ_ONCE(slot->stamp);
	if (stamp > upper_32_bits(state) || cmpxchg(&slot->stamp, stamp, STAMP_BUSY) != stamp)
		return false;
	slot->name = interval->name;
	slot->level = interval->level;
	slot->tid = interval->tid;
	slot->start_ns = interval->start_ns;
	slot->end_ns = interval->end_ns;
	/* Pairs with the acquire in read_slot(). */
	smp_store_release(&slot->stamp, upper_32_bits(state));
	return true;
}

/* False if slot @index of @state's epoch is still being written, or a reset has taken it. */
static bool read_slot(const struct kontend_profiler *profiler, s64 state, u32 index,
		      struct slot *copy)
{
	const struct slot *slot = &profiler->slots[index];

	/* Pairs with the release in keep(). */
	if (smp_load_acquire(&slot->stamp) != upper_32_bits(state))
		return false;
	/* The second read of the stamp detects a torn copy. */
	*copy = data_race(*slot);
	/* Pairs with keep()'s cmpxchg() of the stamp. */
	smp_rmb();
	return READ_ONCE(slot->stamp) == upper_32_bits(state);
}

void kontend_profiler_interval(struct kontend_profiler *profiler, u32 name, u64 start_ns,
			       u64 end_ns, unsigned int level)
{
	const struct slot interval = {
		.name = name,
		.level = min_t(u32, level, KONTEND_LEVEL_IMPORTANT),
		.tid = kontend_in_thread() ? current->pid : 0,
		.start_ns = start_ns,
		.end_ns = max(start_ns, end_ns),
	};

	if (interval.level < kontend_get_level())
		return;
	if (!profiler)
		kontend_annotations_write_interval(name, start_ns, interval.end_ns, interval.level);
	else if (!keep(profiler, &interval))
		atomic64_inc(&profiler->dropped);
}
EXPORT_SYMBOL_GPL(kontend_profiler_interval);

int kontend_profiler_read_intervals(struct kontend_profiler *profiler, kontend_interval_fn callback,
				    void *data)
{
	u64 base_ns = kontend_profiler_base_ns(profiler);
	struct slot slot;
	int result = 0;
	s64 state;
	u32 i;

	if (!profiler)
		return -EOPNOTSUPP;
	state = atomic64_read(&profiler->state);
	for (i = 0; i < lower_32_bits(state) && !result; i++) {
		struct kontend_interval interval;

		if (!read_slot(profiler, state, i, &slot))
			continue;
		interval = (struct kontend_interval){
			.name = kontend_name_text(slot.name) ?: "",
			.start_ns = slot.start_ns - base_ns,
			.end_ns = slot.end_ns - base_ns,
			.level = slot.level,
			.tid = slot.tid,
		};
		result = callback(&interval, data);
	}
	return result;
}
EXPORT_SYMBOL_GPL(kontend_profiler_read_intervals);

static void change_counter(struct kontend_profiler *profiler, u32 name, s64 operand, bool add)
{
	struct kontend_profiler *own = profiler ?: default_profiler;

	if (name >= KONTEND_NAME_IDS)
		return;
	if (!test_bit(name, own->counted))
		set_bit(name, own->counted);
	if (add)
		atomic64_add(operand, &own->counters[name]);
	else
		atomic64_set(&own->counters[name], operand);
	if (!profiler && kontend_enabled(KONTEND_LEVEL_IMPORTANT))
		kontend_annotations_write_counter(name, &own->counters[name]);
}

void kontend_profiler_add(struct kontend_profiler *profiler, u32 name, s64 delta)
{
	change_counter(profiler, name, delta, true);
}
EXPORT_SYMBOL_GPL(kontend_profiler_add);

void kontend_profiler_set(struct kontend_profiler *profiler, u32 name, s64 value)
{
	change_counter(profiler, name, value, false);
}
EXPORT_SYMBOL_GPL(kontend_profiler_set);

s64 kontend_profiler_counter(struct kontend_profiler *profiler, u32 name)
{
	if (name >= KONTEND_NAME_IDS)
		return 0;
	return atomic64_read(&(profiler ?: default_profiler)->counters[name]);
}
EXPORT_SYMBOL_GPL(kontend_profiler_counter);

int kontend_profiler_read_counters(struct kontend_profiler *profiler, kontend_counter_fn callback,
				   void *data)
{
	unsigned int name;
	int result;

	for_each_set_bit(name, (profiler ?: default_profiler)->counted, KONTEND_NAME_IDS) {
		result = callback(kontend_name_text(name) ?: "",
				  kontend_profiler_counter(profiler, name), data);
		if (result)
			return result;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(kontend_profiler_read_counters);

int kontend_profiler_copy(struct kontend_profiler *profiler, struct kontend_profiler **copy)
{
	const struct kontend_profiler *own = profiler ?: default_profiler;
	int err = kontend_profiler_new_sized(copy,
					     profiler ? own->nr_slots : KONTEND_DEFAULT_INTERVALS);
	s64 state = atomic64_read(&own->state);
	struct slot slot;
	unsigned int i;

	if (err)
		return err;
	(*copy)->base_ns = kontend_profiler_base_ns(profiler);
	atomic64_set(&(*copy)->dropped, kontend_profiler_dropped(profiler));
	for_each_set_bit(i, own->counted, KONTEND_NAME_IDS)
		kontend_profiler_set(*copy, i, kontend_profiler_counter(profiler, i));
	for (i = 0; i < lower_32_bits(state); i++) {
		if (read_slot(own, state, i, &slot))
			keep(*copy, &slot);
		cond_resched();
	}
	return 0;
}
EXPORT_SYMBOL_GPL(kontend_profiler_copy);

/* A second call is harmless, but the caller serialises calls. */
int kontend_profiler_alloc_default(void)
{
	return default_profiler ? 0 : kontend_profiler_new_sized(&default_profiler, 0);
}

void kontend_profiler_free_default(void)
{
	kontend_profiler_free(default_profiler);
}
