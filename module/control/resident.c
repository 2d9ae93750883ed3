// SPDX-License-Identifier: GPL-2.0-only
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "control/resident.h"

#include <linux/moduleparam.h>
#include <linux/pid_namespace.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "control/lifecycle.h"
#include "recorder/config.h"

static bool enable_at_load;
module_param_named(resident, enable_at_load, bool, 0444);
MODULE_PARM_DESC(resident, "Enable the resident recorder, as \"kontend enable\" does");

static unsigned int resident_depth;
module_param(resident_depth, uint, 0444);
MODULE_PARM_DESC(resident_depth, "With resident=1: frames in a stack, up to 64 (default 16)");

static unsigned long long resident_min_wait_ns;
module_param(resident_min_wait_ns, ullong, 0444);
MODULE_PARM_DESC(resident_min_wait_ns, "With resident=1: leave out shorter waits");

static unsigned int resident_table_kb;
module_param(resident_table_kb, uint, 0444);
MODULE_PARM_DESC(resident_table_kb, "With resident=1: each CPU's statistics, 32 to 262144 KiB");

static unsigned int resident_ring_kb;
module_param(resident_ring_kb, uint, 0444);
MODULE_PARM_DESC(resident_ring_kb, "With resident=1: also keep the last waits, in rings this big");

static DEFINE_MUTEX(resident_mutex);
/* Changing @resident takes both locks, so that readers never wait behind an enable or disable. */
static DEFINE_SPINLOCK(pointer_lock);
/* The recorder stays after the last disable, to be flushed. Devices hold references too. */
static struct kontend_recorder __rcu *resident;
static unsigned int enables;
static bool has_default_tables;

static struct kontend_recorder *locked_resident(void)
{
	return rcu_dereference_protected(resident, lockdep_is_held(&resident_mutex) ||
							   lockdep_is_held(&pointer_lock));
}

static int replace(const struct kontend_config *config)
{
	struct kontend_recorder *old = locked_resident(), *fresh;

	if (enables)
		return -EBUSY;
	if (old && kontend_recorder_has_stats(old))
		return -ENOTEMPTY;
	fresh = kontend_recorder_create(config, &init_pid_ns);
	if (IS_ERR(fresh))
		return PTR_ERR(fresh);
	spin_lock(&pointer_lock);
	rcu_assign_pointer(resident, fresh);
	spin_unlock(&pointer_lock);
	if (old)
		synchronize_rcu();
	kontend_recorder_put(old);
	return 0;
}

/* The tables' default size depends on how many CPUs are online, and is no option. */
static bool has_options(struct kontend_config *config, bool default_tables)
{
	const struct kontend_recorder *old = locked_resident();
	u32 table_bytes = config->table_bytes;

	if (!old)
		return false;
	if (default_tables && has_default_tables)
		config->table_bytes = old->config.table_bytes;
	if (!memcmp(config, &old->config, sizeof(*config)))
		return true;
	config->table_bytes = table_bytes;
	return false;
}

int kontend_resident_enable(struct kontend_config *config)
{
	bool default_tables = !config->table_bytes;
	int err = kontend_config_resolve(config);

	if (err)
		return err;
	/* No reader consumes the resident recorder's rings, so they must overwrite. */
	if ((config->flags & KONTEND_CONFIG_EVENTS) && !(config->flags & KONTEND_CONFIG_OVERWRITE))
		return -EINVAL;
	/* Equal ids from two namespaces would be mistaken for equal options. */
	if ((config->nr_pids || config->nr_tids) && task_active_pid_ns(current) != &init_pid_ns)
		return -EXDEV;

	if (mutex_lock_killable(&resident_mutex))
		return -EINTR;
	if (!has_options(config, default_tables)) {
		err = replace(config);
		if (!err)
			has_default_tables = default_tables;
	}
	if (!err)
		err = enables == UINT_MAX ? -EOVERFLOW : kontend_recorder_enable(locked_resident());
	if (!err)
		enables++;
	mutex_unlock(&resident_mutex);
	return err;
}

int kontend_resident_disable(void)
{
	int err = 0;

	if (mutex_lock_killable(&resident_mutex))
		return -EINTR;
	if (!enables)
		err = -EALREADY;
	else if (!--enables)
		kontend_recorder_disable(locked_resident());
	mutex_unlock(&resident_mutex);
	return err;
}

/* Returns a new reference to the resident recorder, or NULL if it was never enabled. */
struct kontend_recorder *kontend_resident_get(void)
{
	struct kontend_recorder *recorder;

	spin_lock(&pointer_lock);
	recorder = kontend_recorder_get(locked_resident());
	spin_unlock(&pointer_lock);
	return recorder;
}

/* Returns the resident recorder with no lock or reference, valid until rcu_read_unlock(). */
struct kontend_recorder *kontend_resident_peek(void)
{
	return rcu_dereference(resident);
}

bool kontend_resident_is(const struct kontend_recorder *recorder)
{
	return rcu_access_pointer(resident) == recorder;
}

void kontend_resident_get_info(struct kontend_info *info)
{
	struct kontend_recorder *recorder = kontend_resident_get();

	info->resident_enables = READ_ONCE(enables);
	info->resident_unflushed = recorder && kontend_recorder_has_stats(recorder);
	kontend_recorder_put(recorder);
}

/* This saturates, so that the configuration's check refuses a size that is too large. */
static u32 __init kb_to_bytes(unsigned int kb)
{
	return min_t(u64, (u64)kb * SZ_1K, U32_MAX);
}

/* @as_flight_recorder: enable it, with waits in its rings, whatever the parameters say. */
int __init kontend_resident_init(bool as_flight_recorder)
{
	struct kontend_config *config;
	int err;

	if (!enable_at_load && !as_flight_recorder)
		return 0;
	config = kzalloc(sizeof(*config), GFP_KERNEL);
	if (!config)
		return -ENOMEM;
	config->flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_OVERWRITE |
			KONTEND_CONFIG_ANNOTATIONS;
	if (enable_at_load)
		config->flags |= KONTEND_CONFIG_SLEEPS | KONTEND_CONFIG_BLAME;
	if (!resident_ring_kb && !as_flight_recorder)
		config->flags |= KONTEND_CONFIG_NO_WAITS;
	config->stack_depth = resident_depth;
	config->min_wait_ns = resident_min_wait_ns;
	config->table_bytes = kb_to_bytes(resident_table_kb);
	config->ring_bytes = kb_to_bytes(resident_ring_kb);

	err = kontend_resident_enable(config);
	kfree(config);
	if (err) {
		pr_err("cannot enable the resident recorder (%pe); \"modinfo kontend\" has the limits\n",
		       ERR_PTR(err));
		kontend_resident_exit();
	}
	return err;
}

void kontend_resident_exit(void)
{
	/* The module is unloading, so no other user of the recorder is left. */
	kontend_recorder_put(rcu_dereference_protected(resident, true));
}
