// SPDX-License-Identifier: GPL-2.0-only
#include "source/sources.h"

#include <linux/mutex.h>

#include "sleeper_table.h"
#include "source/hook.h"
#include "source/selfcheck.h"
#include "source/slow_path.h"
#include "source/source.h"
#include "timing/sleep.h"
#include "timing/spin.h"

/*
 * The sources are attached in this order, and detached in reverse. The slow path comes first
 * because a kretprobe that is removed during a spin never pops that wait, and the tracepoints
 * would take it for an open one. The tracepoints end waits that the rwsem hooks begin.
 */
static const struct kontend_source *const sources[] = {
	&kontend_slow_path_source,
	&kontend_tracepoint_source,
	&kontend_rwsem_source,
	&kontend_scheduler_source,
};

/* Protects the two counts, and serialises attaching, detaching and self-checks. */
static DEFINE_MUTEX(sources_mutex);
static unsigned int source_users[ARRAY_SIZE(sources)];
/* While there are any users, the spin stacks and the sleeper table exist. */
static unsigned int users;

/*
 * A wait of any type can have spins nested in it, whose time is subtracted from it. So every
 * user needs all the sources of spinning types as well.
 */
static bool is_needed(const struct kontend_source *source, u32 types)
{
	return source->types & (types | KONTEND_KERNEL_SPINNING_TYPES);
}

/* These start empty each time, since the waits that were open at the last detach never ended. */
static int alloc_open_waits(void)
{
	int err = kontend_spins_alloc();

	if (err)
		return err;
	err = kontend_sleepers_alloc();
	if (err)
		kontend_spins_free();
	return err;
}

/* Undo get_locked(@types), which got as far as the first @count sources. */
static void put_locked(u32 types, unsigned int count)
{
	while (count--) {
		if (is_needed(sources[count], types) && !--source_users[count])
			sources[count]->detach();
	}
	if (!--users) {
		kontend_sleepers_free();
		kontend_spins_free();
	}
}

static int get_locked(u32 types)
{
	unsigned int i;
	int err;

	err = users ? 0 : alloc_open_waits();
	if (err)
		return err;
	users++;

	for (i = 0; i < ARRAY_SIZE(sources); i++) {
		if (!is_needed(sources[i], types))
			continue;
		err = source_users[i] ? 0 : sources[i]->attach();
		if (err) {
			put_locked(types, i);
			return err;
		}
		source_users[i]++;
	}
	return 0;
}

/* Attach what it takes to time the waits of @types, a mask of lock types. */
int kontend_sources_get(u32 types)
{
	int err;

	if (!types)
		return 0;
	mutex_lock(&sources_mutex);
	err = get_locked(types);
	mutex_unlock(&sources_mutex);
	return err;
}

/* @types is what kontend_sources_get() was given. */
void kontend_sources_put(u32 types)
{
	if (!types)
		return;
	mutex_lock(&sources_mutex);
	put_locked(types, ARRAY_SIZE(sources));
	mutex_unlock(&sources_mutex);
}

/*
 * Keep the spin stacks and the sleeper table in place until kontend_sources_release(). This
 * attaches nothing, and returns false if they do not exist.
 */
bool kontend_sources_hold(void)
{
	bool held;

	mutex_lock(&sources_mutex);
	/* Any user has these sources attached already, so this only counts. */
	held = users && !get_locked(KONTEND_KERNEL_SPINNING_TYPES);
	mutex_unlock(&sources_mutex);
	return held;
}

void kontend_sources_release(void)
{
	kontend_sources_put(KONTEND_KERNEL_SPINNING_TYPES);
}

/*
 * When this returns, the recorders have every wait of @types that had ended before the call. The
 * caller holds the sources of @types. A stuck CPU can hold this up, so it must not take the mutex.
 */
void kontend_sources_settle(u32 types)
{
	if (types)
		kontend_spins_settle();
	if (types & kontend_scheduler_source.types)
		kontend_sleeps_settle();
}

struct kontend_sources_health kontend_sources_check(void)
{
	struct kontend_sources_health health = {};
	unsigned int i;

	mutex_lock(&sources_mutex);
	for (i = 0; i < ARRAY_SIZE(sources); i++) {
		if (source_users[i] && sources[i]->check)
			health.blind |= sources[i]->check();
	}
	health.hook = kontend_slow_path_check();
	health.missed = kontend_guard_misses() + kontend_kretprobe_misses();
	mutex_unlock(&sources_mutex);

	if (health.hook == KONTEND_HOOK_TRACEPOINT)
		health.blind |= KONTEND_BLIND_SPINLOCKS;
	if (kontend_clock_broke())
		health.blind |= KONTEND_BLIND_CLOCK;
	return health;
}

/* Measure what a spinlock wait costs with @recorders, which the caller keeps enabled. */
int kontend_sources_measure(unsigned long recorders, u64 *wait_ns)
{
	int err = -ENODATA;

	mutex_lock(&sources_mutex);
	if (users && kontend_selfcheck_who_sees(false)) {
		*wait_ns = kontend_selfcheck_cost_ns(recorders);
		err = 0;
	}
	mutex_unlock(&sources_mutex);
	return err;
}
