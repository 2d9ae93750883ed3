// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/config.h"

#include <linux/cpumask.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/sizes.h>

#include "describe/user_stack.h"
#include "recorder/recorder.h"
#include "recorder/thread_table.h"

#define DEFAULT_BYTES_PER_CPU SZ_2M
#define DEFAULT_BYTES_IN_ALL SZ_256M
/* The tables of all CPUs that are offline share this much, as most of those never come. */
#define OFFLINE_BYTES SZ_16M
/* This covers the recorder's own structure. */
#define FIXED_BYTES SZ_64K
/* A table of waits is this many times as large as the one of holds beside it. */
#define WAITS_PER_HOLD 4
#define MIN_RING_BYTES (2 * PAGE_SIZE)

#define KNOWN_FLAGS (2 * KONTEND_CONFIG_BLAME - 1)
#define RING_FLAGS (KONTEND_CONFIG_OVERWRITE | KONTEND_CONFIG_ANNOTATIONS | KONTEND_CONFIG_NO_WAITS)
/* A type mask may also have any bit of the range that is reserved for applications. */
#define KNOWN_TYPES (KONTEND_TRACED_TYPES | GENMASK(31, 16))

struct cpu_count {
	unsigned int all;
	unsigned int offline;
};

/* KONTEND_CONFIG_EVENTS asks for rings, and KONTEND_CONFIG_NO_WAITS keeps waits out of them. */
bool kontend_config_rings_take_waits(const struct kontend_config *config)
{
	return (config->flags & KONTEND_CONFIG_EVENTS) &&
	       !(config->flags & KONTEND_CONFIG_NO_WAITS);
}

/* Do waits go anywhere, into tables or rings? */
bool kontend_config_wants_waits(const struct kontend_config *config)
{
	return (config->flags & KONTEND_CONFIG_STATS) || kontend_config_rings_take_waits(config);
}

/* The mask of the lock types whose waits are wanted. It can be empty. */
u32 kontend_config_types(const struct kontend_config *config)
{
	u32 types = config->type_mask ?: KONTEND_DEFAULT_TYPES;

	if (!kontend_config_wants_waits(config))
		return 0;
	if (config->flags & KONTEND_CONFIG_SLEEPS)
		return types & (KONTEND_TRACED_TYPES | KONTEND_SLEEP_TYPES);
	return types & KONTEND_TRACED_TYPES;
}

/*
 * Does it need the hooks on the scheduler? Only they see a percpu-rwsem's readers leave, and who
 * lets go of any lock that has sleepers.
 */
bool kontend_config_wants_sleeps(const struct kontend_config *config)
{
	u32 types = config->flags & KONTEND_CONFIG_BLAME ?
			    ~KONTEND_SPINNING_TYPES :
			    KONTEND_SLEEP_TYPES | BIT(KONTEND_LOCK_PERCPU_RWSEM_WRITE);

	return (config->flags & KONTEND_CONFIG_SLEEPS) && (kontend_config_types(config) & types);
}

/* The application frames in the stack of an application's lock. */
unsigned int kontend_config_app_depth(const struct kontend_config *config)
{
	if (!(config->flags & KONTEND_CONFIG_SLEEPS))
		return 0;
	return clamp_t(u32, config->stack_depth + KONTEND_MARKED_FRAMES, config->user_stack_depth,
		       KONTEND_MAX_STACK_DEPTH);
}

bool kontend_config_has_cpu(const struct kontend_config *config, unsigned int cpu)
{
	if (!(config->flags & KONTEND_CONFIG_CPU_FILTER))
		return true;
	return cpu < KONTEND_MAX_CPUS && (config->cpu_mask[cpu / 64] >> (cpu % 64) & 1);
}

static struct cpu_count count_cpus(const struct kontend_config *config)
{
	struct cpu_count count = {};
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		if (!kontend_config_has_cpu(config, cpu))
			continue;
		count.all++;
		count.offline += !cpu_online(cpu);
	}
	return count;
}

static u64 shared_bytes(const struct kontend_config *config)
{
	return FIXED_BYTES + kontend_filter_bytes(config) +
	       num_possible_cpus() * sizeof(struct kontend_recorder_cpu);
}

static struct kontend_table_sizes sizes_of(const struct kontend_config *config, u32 waits)
{
	u32 holds =
		max_t(u32, ALIGN_DOWN(waits / WAITS_PER_HOLD, PAGE_SIZE), KONTEND_MIN_TABLE_BYTES);
	bool has_holds = waits && (config->flags & KONTEND_CONFIG_BLAME);

	return (struct kontend_table_sizes){ waits, has_holds ? holds : 0 };
}

static struct kontend_table_sizes offline_sizes(const struct kontend_config *config, u32 most,
						unsigned int nr_offline)
{
	u32 share = ALIGN_DOWN(OFFLINE_BYTES / max(nr_offline, 1U), PAGE_SIZE);

	return sizes_of(config, min(most, max(share, KONTEND_MIN_TABLE_BYTES)));
}

static u64 bytes_of(struct kontend_table_sizes sizes)
{
	return PAGE_ALIGN(sizes.waits) + PAGE_ALIGN(sizes.holds);
}

/* Plan the memory of a resolved configuration, for the CPUs that are online now. */
struct kontend_memory_plan kontend_config_plan(const struct kontend_config *config)
{
	struct cpu_count cpus = count_cpus(config);
	struct kontend_memory_plan plan = {
		.online = sizes_of(config, config->table_bytes),
		.offline = offline_sizes(config, config->table_bytes, cpus.offline),
		.bytes = shared_bytes(config),
	};

	plan.bytes += bytes_of(plan.online) * (cpus.all - cpus.offline) +
		      bytes_of(plan.offline) * cpus.offline;
	if (config->ring_bytes)
		plan.bytes += (u64)cpus.all * (config->ring_bytes + KONTEND_RING_EXTRA_BYTES);
	if (config->flags & KONTEND_CONFIG_THREAD_TIMES)
		plan.bytes += kontend_thread_table_bytes();
	if (kontend_config_wants_sleeps(config))
		plan.bytes += kontend_stack_samples_bytes();
	return plan;
}

static bool unused_ids_are_zero(const u32 *ids, u32 used)
{
	return used <= KONTEND_MAX_FILTER_IDS &&
	       !memchr_inv(ids + used, 0, (KONTEND_MAX_FILTER_IDS - used) * sizeof(*ids));
}

static bool is_valid(const struct kontend_config *config)
{
	u32 flags = config->flags;

	if ((flags & ~KNOWN_FLAGS) || !(flags & (KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS)))
		return false;
	if (!(flags & KONTEND_CONFIG_EVENTS) &&
	    ((flags & RING_FLAGS) || config->ring_bytes || config->wakeup_bytes))
		return false;
	if (config->table_bytes &&
	    (!(flags & KONTEND_CONFIG_STATS) || config->table_bytes < KONTEND_MIN_TABLE_BYTES))
		return false;
	if (!(flags & KONTEND_CONFIG_SLEEPS) && (config->type_mask & ~KNOWN_TYPES))
		return false;
	if ((flags & KONTEND_CONFIG_NO_STACKS) &&
	    (config->stack_depth || (flags & KONTEND_CONFIG_SLEEPS)))
		return false;
	if ((flags & KONTEND_CONFIG_BLAME) &&
	    (!(flags & KONTEND_CONFIG_SLEEPS) || (flags & KONTEND_CONFIG_MERGE_HOLDERS)))
		return false;
	if ((flags & KONTEND_CONFIG_THREAD_TIMES) && !config->nr_pids && !config->nr_tids &&
	    !config->cgroup_id)
		return false;
	if (!(flags & KONTEND_CONFIG_CPU_FILTER) &&
	    memchr_inv(config->cpu_mask, 0, sizeof(config->cpu_mask)))
		return false;
	return config->stack_depth <= KONTEND_MAX_STACK_DEPTH &&
	       config->user_stack_depth <= KONTEND_MAX_STACK_DEPTH &&
	       config->table_bytes <= KONTEND_MAX_TABLE_BYTES &&
	       config->ring_bytes <= KONTEND_MAX_RING_BYTES &&
	       unused_ids_are_zero(config->pids, config->nr_pids) &&
	       unused_ids_are_zero(config->tids, config->nr_tids);
}

/* The bytes for each online CPU's tables, if every CPU has a ring of @ring_bytes. */
static long table_share(const struct kontend_config *config, struct cpu_count cpus, long ring_bytes)
{
	long shared = shared_bytes(config);
	long each = DEFAULT_BYTES_PER_CPU - ring_bytes - DIV_ROUND_UP(shared, cpus.all);
	long left = DEFAULT_BYTES_IN_ALL - shared - ring_bytes * cpus.all;

	left -= bytes_of(offline_sizes(config, each, cpus.offline)) * cpus.offline;
	return min_t(long, each, left / max_t(long, cpus.all - cpus.offline, 1));
}

/* Rings are all of one size, and get half of each possible CPU's share. Tables get the rest. */
static void choose_sizes(struct kontend_config *config, struct cpu_count cpus)
{
	long share = min_t(long, DEFAULT_BYTES_PER_CPU, DEFAULT_BYTES_IN_ALL / cpus.all);
	long ring = max(rounddown_pow_of_two(share) / 2, MIN_RING_BYTES);
	bool has_rings = config->flags & KONTEND_CONFIG_EVENTS;
	long table = table_share(config, cpus, has_rings ? ring + KONTEND_RING_EXTRA_BYTES : 0);

	if (has_rings) {
		if (config->ring_bytes)
			ring = max(roundup_pow_of_two(config->ring_bytes), MIN_RING_BYTES);
		if (config->flags & KONTEND_CONFIG_ANNOTATIONS)
			ring = max_t(long, ring, KONTEND_MIN_ANNOTATED_RING_BYTES);
		config->ring_bytes = ring;
		config->wakeup_bytes = config->wakeup_bytes ?: ring / 4;
	}
	if (config->flags & KONTEND_CONFIG_BLAME)
		table -= max_t(long, table / (WAITS_PER_HOLD + 1) + 1, KONTEND_MIN_TABLE_BYTES);
	if ((config->flags & KONTEND_CONFIG_STATS) && !config->table_bytes)
		config->table_bytes =
			ALIGN_DOWN(max_t(long, table, KONTEND_MIN_TABLE_BYTES), PAGE_SIZE);
}

/* Check @config and fill in its defaults, so that equivalent ones are equal byte for byte. */
int kontend_config_resolve(struct kontend_config *config)
{
	struct cpu_count cpus;

	if (!is_valid(config))
		return -EINVAL;
	if (config->user_stack_depth && !KONTEND_HAVE_USER_STACKS)
		return -EOPNOTSUPP;
	cpus = count_cpus(config);
	if (!cpus.all)
		return -ENODEV;

	config->size = sizeof(*config);
	if (!config->stack_depth && !(config->flags & KONTEND_CONFIG_NO_STACKS))
		config->stack_depth = KONTEND_DEFAULT_STACK_DEPTH;
	choose_sizes(config, cpus);
	return config->wakeup_bytes > config->ring_bytes / 2 ? -EINVAL : 0;
}
