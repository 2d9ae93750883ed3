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
/* This covers the recorder's own structure, and the temporary buffer of a read. */
#define FIXED_BYTES SZ_64K
/* A table of waits is this many times as large as the one of holds beside it. */
#define WAITS_PER_HOLD 4
#define MIN_RING_BYTES (2 * PAGE_SIZE)

#define KNOWN_FLAGS (2 * KONTEND_CONFIG_BLAME - 1)
#define RING_FLAGS (KONTEND_CONFIG_OVERWRITE | KONTEND_CONFIG_ANNOTATIONS | KONTEND_CONFIG_NO_WAITS)
/* A type mask may also have any bit of the range that is reserved for applications. */
#define KNOWN_TYPES (KONTEND_TRACED_TYPES | GENMASK(31, 16))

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

static unsigned int count_cpus(const struct kontend_config *config)
{
	unsigned int cpu, count = 0;

	for_each_possible_cpu(cpu)
		count += kontend_config_has_cpu(config, cpu);
	return count;
}

static u64 shared_bytes(const struct kontend_config *config)
{
	return FIXED_BYTES + kontend_filter_bytes(config) +
	       num_possible_cpus() * sizeof(struct kontend_recorder_cpu);
}

/* The size of each CPU's table of holds, or 0. */
u32 kontend_config_hold_bytes(const struct kontend_config *config)
{
	if (!(config->flags & KONTEND_CONFIG_BLAME) || !config->table_bytes)
		return 0;
	return max_t(u32, ALIGN_DOWN(config->table_bytes / WAITS_PER_HOLD, PAGE_SIZE),
		     KONTEND_MIN_TABLE_BYTES);
}

/* The memory that a resolved configuration takes, at most. */
u64 kontend_config_bytes(const struct kontend_config *config)
{
	u64 each = PAGE_ALIGN(config->table_bytes) + PAGE_ALIGN(kontend_config_hold_bytes(config));

	if (config->ring_bytes)
		each += config->ring_bytes + KONTEND_RING_EXTRA_BYTES;
	return shared_bytes(config) + each * count_cpus(config) +
	       (config->flags & KONTEND_CONFIG_THREAD_TIMES ? kontend_thread_table_bytes() : 0) +
	       (kontend_config_wants_sleeps(config) ? kontend_stack_samples_bytes() : 0);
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

/* A ring gets half of each CPU's share, and the tables the rest. */
static void choose_sizes(struct kontend_config *config, unsigned int nr_cpus)
{
	long share = min_t(long, DEFAULT_BYTES_PER_CPU, DEFAULT_BYTES_IN_ALL / nr_cpus);
	long ring = max(rounddown_pow_of_two(share) / 2, MIN_RING_BYTES);
	long table = share - DIV_ROUND_UP(shared_bytes(config), nr_cpus);

	if (config->flags & KONTEND_CONFIG_EVENTS) {
		table -= ring + KONTEND_RING_EXTRA_BYTES;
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
	unsigned int nr_cpus;

	if (!is_valid(config))
		return -EINVAL;
	if (config->user_stack_depth && !KONTEND_HAVE_USER_STACKS)
		return -EOPNOTSUPP;
	nr_cpus = count_cpus(config);
	if (!nr_cpus)
		return -ENODEV;

	config->size = sizeof(*config);
	if (!config->stack_depth && !(config->flags & KONTEND_CONFIG_NO_STACKS))
		config->stack_depth = KONTEND_DEFAULT_STACK_DEPTH;
	choose_sizes(config, nr_cpus);
	return config->wakeup_bytes > config->ring_bytes / 2 ? -EINVAL : 0;
}
