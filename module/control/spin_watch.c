// SPDX-License-Identifier: GPL-2.0-only
/*
 * After each window of time a work adds up the CPUs' tallies. A lock is wanted while its spinning
 * is notable, and for a while longer, since hooking is slow. The hooks cost every unlock something,
 * so the watch rests whenever it has spent more than its budget.
 *
 * The work and its timer stay on housekeeping CPUs, but a change of hooks interrupts every CPU. So
 * where CPUs are isolated, hooks that have gone stay away until another recorder is enabled.
 */
#include "control/spin_watch.h"

#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sort.h>
#include <linux/workqueue.h>

#include "blame/spinners.h"
#include "compat.h"
#include "isolation.h"
#include "source/unlocks.h"

#define WINDOW_NS (100 * NSEC_PER_MSEC)
#define LINGER_NS (2 * NSEC_PER_SEC)
#define ISOLATED_LINGER_NS (30 * NSEC_PER_SEC)
#define NR_SUSPECTS 32

/* A weight loses a quarter in each window, so a steady 2% of one CPU comes to this. */
#define NOTABLE_NS (8 * NSEC_PER_MSEC)
/* A larger machine needs that much for each so many CPUs. */
#define NOTABLE_CPUS 8
/* Sleeping locks are released less often, so they are cheaper to watch and count for more. */
#define SLEEPING_FACTOR 4

/* About what the hooks add to any unlock, and to a hold that somebody spins behind. */
#define UNLOCK_NS 40
#define RELEASE_NS 500
/* The watch gets this part of its budget however little spinning there is to explain. */
#define LEAST_BUDGET_DIVISOR 5

static unsigned int budget = 50;
module_param_named(watch_budget, budget, uint, 0644);
MODULE_PARM_DESC(watch_budget,
		 "Thousandths of a CPU's time to spend on finding spinlocks' holders");

/* Only the work uses these, or whoever starts or has stopped it. */
static struct suspect {
	unsigned long lock;
	u32 types;
	u64 weight;
	u64 spin_ns; /* in the last window */
	u64 wanted_until_ns; /* 0 if it is not wanted */
} suspects[NR_SUSPECTS];
static u64 window_start_ns;
static u32 hooked;
static s64 debt_ns;
static bool is_resting;
static DEFINE_PER_CPU(unsigned long, counted_unlocks);
static unsigned long counted_releases;

static DEFINE_MUTEX(times_mutex);
/* Since the module was loaded. The start and the end are those of the latest arming. */
static struct kontend_spin_watch times;
static u64 times_updated_ns;
static bool is_armed, is_withheld;

static DEFINE_MUTEX(users_mutex);
static unsigned int users;
/* The lock types that may not be hooked again. */
static atomic_t spent_types;

static void update_times(void)
{
	u64 now = ktime_get_ns();

	lockdep_assert_held(&times_mutex);
	if (is_armed) {
		times.armed_ns += now - times_updated_ns;
		times.end_ns = now;
	}
	if (is_withheld)
		times.withheld_ns += now - times_updated_ns;
	times_updated_ns = now;
}

static void set_state(bool armed, bool withheld)
{
	mutex_lock(&times_mutex);
	update_times();
	if (armed && !is_armed)
		times.start_ns = times_updated_ns;
	is_armed = armed;
	is_withheld = withheld;
	mutex_unlock(&times_mutex);
}

/* Add to @sum what the watch has done since @mark, and move that on to now. */
void kontend_spin_watch_account(struct kontend_spin_watch *sum, struct kontend_spin_watch *mark)
{
	u64 armed_ns;

	mutex_lock(&times_mutex);
	update_times();
	armed_ns = times.armed_ns - mark->armed_ns;
	if (armed_ns && !sum->armed_ns)
		sum->start_ns = armed_ns == times.end_ns - times.start_ns ? times.start_ns :
									    mark->end_ns;
	if (armed_ns)
		sum->end_ns = times.end_ns;
	sum->armed_ns += armed_ns;
	sum->withheld_ns += times.withheld_ns - mark->withheld_ns;
	*mark = times;
	mark->end_ns = times_updated_ns;
	mutex_unlock(&times_mutex);
}

/* Those that are wanted come first, and then the heavier. */
static int compare_suspects(const void *first, const void *second)
{
	const struct suspect *a = first, *b = second;

	if (!a->wanted_until_ns != !b->wanted_until_ns)
		return a->wanted_until_ns ? -1 : 1;
	return (a->weight < b->weight) - (a->weight > b->weight);
}

/* @windows is how many the tally has lasted for, since the work can be late. */
static void add_spinning(const struct kontend_tallied_lock *tallied, u64 windows)
{
	struct suspect *suspect, *last = suspects, newcomer = { .lock = tallied->lock };

	newcomer.weight = tallied->spin_ns / windows;
	if (!kontend_type_spins(tallied->type))
		newcomer.weight *= SLEEPING_FACTOR;
	for (suspect = suspects; suspect->lock != tallied->lock;) {
		if (compare_suspects(suspect, last) > 0)
			last = suspect;
		if (++suspect < suspects + NR_SUSPECTS)
			continue;
		if (last->weight >= newcomer.weight)
			return;
		suspect = last;
		*suspect = (struct suspect){ .lock = tallied->lock };
	}
	suspect->types |= BIT(tallied->type);
	suspect->weight += newcomer.weight;
	suspect->spin_ns += tallied->spin_ns;
}

static void add_tallies(u64 windows)
{
	unsigned int cpu, i;

	for_each_possible_cpu(cpu) {
		const struct kontend_tally *tally = per_cpu_ptr(&kontend_tallies, cpu);

		if (READ_ONCE(tally->window) != kontend_watched.window)
			continue;
		for (i = 0; i < ARRAY_SIZE(tally->locks); i++) {
			/* Its CPU may be writing. At worst, some lock is watched in vain. */
			struct kontend_tallied_lock tallied = data_race(tally->locks[i]);

			if (tallied.lock)
				add_spinning(&tallied, windows);
		}
	}
	WRITE_ONCE(kontend_watched.window, kontend_watched.window + 1);
}

static void rank_suspects(u64 now, u64 elapsed_ns)
{
	u64 notable_ns = NOTABLE_NS * max(num_online_cpus() / NOTABLE_CPUS, 1U);
	u64 linger_ns = kontend_has_isolated_cpus() ? ISOLATED_LINGER_NS : LINGER_NS;
	struct suspect *suspect;

	for (suspect = suspects; suspect < suspects + NR_SUSPECTS; suspect++) {
		suspect->weight -= suspect->weight / 4;
		suspect->spin_ns = 0;
	}
	add_tallies(max_t(u64, elapsed_ns / WINDOW_NS, 1));
	for (suspect = suspects; suspect < suspects + NR_SUSPECTS; suspect++) {
		if (suspect->weight >= notable_ns)
			suspect->wanted_until_ns = now + linger_ns;
		else if (suspect->wanted_until_ns < now)
			suspect->wanted_until_ns = 0;
	}
	sort(suspects, NR_SUSPECTS, sizeof(*suspects), compare_suspects, NULL);
}

/* What the hooks have cost the busiest CPU since the last call. A longer hold may delay any CPU. */
static u64 take_cost_ns(void)
{
	unsigned long most_unlocks = 0, releases = 0, before = counted_releases;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		unsigned long unlocks = READ_ONCE(per_cpu(kontend_tallies.unlocks, cpu));

		most_unlocks = max(most_unlocks, unlocks - per_cpu(counted_unlocks, cpu));
		per_cpu(counted_unlocks, cpu) = unlocks;
		releases += READ_ONCE(per_cpu(kontend_tallies.releases, cpu));
	}
	counted_releases = releases;
	return most_unlocks * UNLOCK_NS + (releases - before) * RELEASE_NS;
}

/*
 * The watch may cost a CPU half of what the mean one loses to the wanted locks, within the budget.
 * Once it is a second's budget in debt, it rests until that is paid.
 */
static bool is_affordable(u64 elapsed_ns, u64 spin_ns)
{
	u64 thousandths = min(READ_ONCE(budget), 1000U), most_ns = elapsed_ns * thousandths / 1000;

	debt_ns += take_cost_ns();
	debt_ns -= clamp(spin_ns / num_online_cpus() / 2, most_ns / LEAST_BUDGET_DIVISOR, most_ns);
	debt_ns = max(debt_ns, 0LL);
	is_resting = debt_ns > (is_resting ? 0 : NSEC_PER_SEC * thousandths / 1000);
	return thousandths && !is_resting;
}

/* Watch the first few wanted locks of @types. One that stays keeps its slot. */
static bool watch_locks(u32 types)
{
	unsigned long chosen[KONTEND_WATCHED_LOCKS] = {}, *slots = kontend_watched.locks;
	unsigned int i, slot, count = 0;

	for (i = 0; i < NR_SUSPECTS && count < KONTEND_WATCHED_LOCKS; i++) {
		if (suspects[i].wanted_until_ns && (suspects[i].types & types))
			chosen[count++] = suspects[i].lock;
	}
	for (slot = 0; slot < KONTEND_WATCHED_LOCKS; slot++) {
		for (i = 0; i < count && chosen[i] != slots[slot]; i++)
			;
		if (i == count)
			WRITE_ONCE(slots[slot], 0);
	}
	for (i = 0, slot = 0; i < count; i++) {
		if (kontend_is_watched(chosen[i]))
			continue;
		while (slots[slot])
			slot++;
		kontend_spinners_watch(slot, chosen[i]);
	}
	WRITE_ONCE(kontend_watched.is_armed, count);
	return count;
}

/* Of the @wanted lock types, watch the @allowed. No lock is watched without its hooks. */
static void arm(u32 wanted, u32 allowed)
{
	if (kontend_has_isolated_cpus())
		atomic_or(hooked & ~allowed, &spent_types);
	allowed &= ~atomic_read(&spent_types);
	set_state(watch_locks(hooked & allowed), wanted & ~allowed);
	hooked = kontend_unlocks_hook(allowed);
	set_state(watch_locks(hooked), wanted & ~hooked);
}

static void end_window(struct work_struct *work)
{
	u64 now = ktime_get_ns(), elapsed_ns = now - window_start_ns, spin_ns = 0;
	unsigned int i;
	u32 types = 0;

	window_start_ns = now;
	rank_suspects(now, elapsed_ns);
	for (i = 0; i < NR_SUSPECTS && suspects[i].wanted_until_ns; i++) {
		types |= suspects[i].types;
		spin_ns += suspects[i].spin_ns;
	}
	/* One set of hooks serves both sides of an rwlock. */
	if (types & KONTEND_RWLOCKS)
		types |= KONTEND_RWLOCKS;
	arm(types, is_affordable(elapsed_ns, spin_ns) ? types : 0);
	queue_delayed_work(system_dfl_wq, to_delayed_work(work), nsecs_to_jiffies(WINDOW_NS));
}

static DECLARE_DELAYED_WORK(window_work, end_window);

/* A recorder that blames has been enabled. This sets its @mark. */
void kontend_spin_watch_get(struct kontend_spin_watch *mark)
{
	struct kontend_spin_watch earlier = {};

	mutex_lock(&users_mutex);
	atomic_set(&spent_types, 0);
	if (!users++) {
		memset(suspects, 0, sizeof(suspects));
		WRITE_ONCE(kontend_watched.window, kontend_watched.window + 1);
		window_start_ns = ktime_get_ns();
		take_cost_ns();
		debt_ns = 0;
		queue_delayed_work(system_dfl_wq, &window_work, nsecs_to_jiffies(WINDOW_NS));
	}
	mutex_unlock(&users_mutex);
	kontend_spin_watch_account(&earlier, mark);
}

/* After the last, nothing is hooked. */
void kontend_spin_watch_put(void)
{
	mutex_lock(&users_mutex);
	if (!--users) {
		cancel_delayed_work_sync(&window_work);
		set_state(watch_locks(0), false);
		hooked = kontend_unlocks_hook(0);
	}
	mutex_unlock(&users_mutex);
}
