// SPDX-License-Identifier: GPL-2.0-only
#include "control/totals.h"

#include <kontend/module.h>
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/mutex.h>

#include "control/early_waits.h"
#include "sleeper_table.h"
#include "source/sources.h"
#include "timing/pairing.h"
#include "timing/spin.h"

static bool keep_totals = true;
module_param_named(totals, keep_totals, bool, 0444);
MODULE_PARM_DESC(totals, "Keep totals by lock type; without them nothing is hooked while idle");

/* Serialises resting and waking. */
static DEFINE_MUTEX(rest_mutex);
/* A reader that finds this set under rcu_read_lock() can use the open waits. */
static bool is_counting;
static u64 started_ns;
/* For each lock type, the largest wait_ns + open_ns that any reader was given. */
static atomic64_t most_waited_ns[KONTEND_TYPE_LIMIT];

bool kontend_totals_are_kept(void)
{
	return keep_totals;
}

static int start_counting(void)
{
	unsigned int cpu, type;
	int err;

	for (type = 0; type < KONTEND_TYPE_LIMIT; type++) {
		atomic64_set(&most_waited_ns[type], 0);
		for_each_possible_cpu(cpu)
			*per_cpu_ptr(kontend_cpu_totals + type, cpu) =
				(struct kontend_type_totals){};
	}
	started_ns = ktime_get_mono_fast_ns();
	err = kontend_sources_get(KONTEND_TRACED_TYPES);
	if (err)
		return err;
	err = kontend_early_waits_init();
	if (err)
		kontend_sources_put(KONTEND_TRACED_TYPES);
	/* Pairs with the acquires in kontend_totals_wake() and kontend_get_totals(). */
	smp_store_release(&is_counting, !err);
	return err;
}

static void stop_counting(void)
{
	kontend_early_waits_exit();
	kontend_sources_put(KONTEND_TRACED_TYPES);
}

/* Start the totals from zero, unless they are counting or are not kept. */
int kontend_totals_wake(void)
{
	int err;

	/* Pairs with the release in start_counting(). */
	if (!keep_totals || likely(smp_load_acquire(&is_counting)))
		return 0;
	if (mutex_lock_killable(&rest_mutex))
		return -EINTR;
	err = is_counting ? 0 : start_counting();
	mutex_unlock(&rest_mutex);
	return err;
}

/* Detach the totals' sources. Returns false, and does not, if they are @in_use. */
bool kontend_totals_rest(bool (*in_use)(void))
{
	bool rests = true;

	mutex_lock(&rest_mutex);
	if (is_counting) {
		WRITE_ONCE(is_counting, false);
		/* After this, a new user either shows below or will find the flag clear. */
		synchronize_rcu();
		rests = !in_use();
		if (rests)
			stop_counting();
		WRITE_ONCE(is_counting, !rests);
	}
	mutex_unlock(&rest_mutex);
	return rests;
}

void kontend_totals_exit(void)
{
	if (is_counting)
		stop_counting();
}

/* Add @cpu's sums and its unsettled spin, so that the totals neither lag nor go back. */
static void add_cpu(struct kontend_totals *totals, unsigned int cpu)
{
	const struct kontend_type_totals *sums =
		per_cpu_ptr(kontend_cpu_totals + totals->type, cpu);
	unsigned int seq, bucket, spin_bucket;
	u64 wait_ns, spin_bucket_count;

	/* Only the two figures that settling this spin would change need to be consistent. */
	do {
		u64 spin_ns = 0;
		bool unsettled;

		seq = kontend_spins_read_begin(cpu);
		unsettled = kontend_spins_read_unsettled(cpu, totals->type, &spin_ns);
		spin_bucket = kontend_bucket(spin_ns);
		spin_bucket_count = READ_ONCE(sums->buckets[spin_bucket]) + unsettled;
		wait_ns = READ_ONCE(sums->wait_ns) + spin_ns;
	} while (kontend_spins_read_retry(cpu, seq));

	totals->wait_ns += wait_ns;
	for (bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++)
		totals->buckets[bucket] += bucket == spin_bucket ? spin_bucket_count :
								   READ_ONCE(sums->buckets[bucket]);
}

/*
 * Add @wait's time up to @until, if it is open and of the totals' type. Returns the time up to
 * which a wait around it counts. The caller holds rcu_read_lock().
 */
static u64 add_open_wait(struct kontend_totals *totals, const struct kontend_wait *wait, u64 until)
{
	/* Pairs with the release in kontend_wait_open(). */
	u64 id = wait ? smp_load_acquire(&wait->open_id) : 0;
	u64 start, nested;
	bool counts;

	if (!id)
		return until;
	start = READ_ONCE(wait->start);
	nested = READ_ONCE(wait->nested);
	/* A task that died in an oops left its slot behind. */
	counts = READ_ONCE(wait->totals_index) == totals->type &&
		 (kontend_type_spins(totals->type) || kontend_task_is_live(READ_ONCE(wait->task)));
	if (!kontend_wait_still_open(wait, id))
		return until;
	if (counts) {
		totals->open_count++;
		totals->open_ns += kontend_clock_to_ns(kontend_clock_sub(until, start + nested));
		totals->oldest_ns = max_t(u64, totals->oldest_ns,
					  kontend_clock_to_ns(kontend_clock_sub(until, start)));
	}
	return start;
}

static void add_open_spins(struct kontend_totals *totals, u64 now)
{
	unsigned int cpu, level;

	for_each_possible_cpu(cpu) {
		u64 until = now;

		for (level = KONTEND_MAX_SPINS; level--;)
			until = add_open_wait(totals, kontend_spin_at(cpu, level), until);
	}
}

static void add_open_sleeps(struct kontend_totals *totals, u64 now)
{
	unsigned int slot;

	for (slot = 0; slot < kontend_sleepers_capacity(); slot++)
		add_open_wait(totals, kontend_sleepers_at(slot), now);
}

/* Returns the larger of @ns and all that earlier calls were given. */
static u64 raise_to(atomic64_t *most, s64 ns)
{
	s64 old = atomic64_read(most);

	while (old < ns && !atomic64_try_cmpxchg(most, &old, ns))
		cpu_relax();
	return max(old, ns);
}

/*
 * The ended waits were read first, so one that ends meanwhile is never counted twice. It may be
 * in neither part, and the high-water mark then keeps the sum from falling.
 */
static void add_open_waits(struct kontend_totals *totals)
{
	u64 now = kontend_clock_read();

	totals->open_count = kontend_early_waits_open(totals->type);
	totals->open_ns = kontend_early_waits_ns(totals->type);
	totals->oldest_ns = totals->open_count ? totals->duration_ns : 0;

	/* Pairs with the smp_wmb() in kontend_wait_count(). */
	smp_rmb();
	if (kontend_type_spins(totals->type))
		add_open_spins(totals, now);
	else
		add_open_sleeps(totals, now);

	totals->open_ns =
		raise_to(&most_waited_ns[totals->type], totals->wait_ns + totals->open_ns) -
		totals->wait_ns;
}

static void add_all(struct kontend_totals *totals)
{
	unsigned int cpu, bucket;

	totals->count = 0;
	totals->wait_ns = 0;
	totals->duration_ns = ktime_get_mono_fast_ns() - started_ns;
	memset(totals->buckets, 0, sizeof(totals->buckets));
	for_each_possible_cpu(cpu)
		add_cpu(totals, cpu);
	for (bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++)
		totals->count += totals->buckets[bucket];
	if (totals->size >= offsetofend(struct kontend_totals, oldest_ns))
		add_open_waits(totals);
}

int kontend_get_totals(struct kontend_totals *totals)
{
	int err = -ENODATA;

	if (totals->size < offsetofend(struct kontend_totals, buckets) ||
	    totals->type >= KONTEND_TYPE_LIMIT ||
	    !kontend_type_in(totals->type, KONTEND_TRACED_TYPES))
		return -EINVAL;

	rcu_read_lock();
	/* Pairs with the release in start_counting(). */
	if (smp_load_acquire(&is_counting)) {
		add_all(totals);
		err = 0;
	}
	rcu_read_unlock();
	return err;
}
EXPORT_SYMBOL_GPL(kontend_get_totals);
