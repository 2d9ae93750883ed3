// SPDX-License-Identifier: GPL-2.0-only
#include "annotate/timers.h"

#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/slab.h>

#include "annotate/timer.h"
#include "batch.h"

/* The timers by id. Printing walks this list under RCU; all else takes the mutex. */
static LIST_HEAD(timers);
static DEFINE_MUTEX(timers_mutex);
static unsigned int nr_timers;
static u32 last_id;

/*
 * A module's asynchronous work and its parameters' handlers can outlast its exit function.
 * They are over once its directory in sysfs is gone, or is that of a later load.
 */
static bool owner_has_left(const struct kontend_timer *timer)
{
	struct kset *modules = THIS_MODULE->mkobj.kobj.kset;
	const struct module *module;
	struct kobject *directory;
	bool left;

	if (timer->owner)
		return false;
	directory = modules ? kset_find_obj(modules, kontend_name_text(timer->owner_name)) : NULL;
	if (!directory)
		return true;
	module = container_of(directory, struct module_kobject, kobj)->mod;
	left = !module || READ_ONCE(module->state) != MODULE_STATE_GOING;
	kobject_put(directory);
	return left;
}

/* Forget the oldest timer whose module has gone. */
static bool make_room(void)
{
	struct kontend_timer *timer;

	list_for_each_entry(timer, &timers, node) {
		if (!owner_has_left(timer))
			continue;
		list_del_rcu(&timer->node);
		kontend_timer_destroy(timer);
		kfree_rcu(timer, rcu);
		nr_timers--;
		return true;
	}
	return false;
}

static struct kontend_timer *create(struct module *owner, u32 name, const char *description,
				    u32 flags)
{
	struct kontend_timer *timer;

	if (nr_timers == KONTEND_MAX_TIMERS && !make_room())
		return NULL;
	timer = kzalloc(sizeof(*timer), GFP_KERNEL);
	if (!timer || kontend_timer_init(timer)) {
		kfree(timer);
		return NULL;
	}
	timer->name = name;
	timer->description = kontend_name(description);
	timer->owner = owner;
	timer->owner_name = kontend_name(owner->name);
	timer->id = ++last_id;
	timer->flags = flags;
	list_add_tail_rcu(&timer->node, &timers);
	nr_timers++;
	return timer;
}

static struct kontend_timer *find(const struct module *owner, u32 name)
{
	struct kontend_timer *timer;

	list_for_each_entry(timer, &timers, node) {
		if (timer->owner == owner && timer->name == name)
			return timer;
	}
	return NULL;
}

struct kontend_timer *__kontend_timer(struct module *owner, const char *name,
				      const char *description, u32 flags)
{
	u32 id = kontend_name(name);
	struct kontend_timer *timer;

	mutex_lock(&timers_mutex);
	/* Names that did not fit share an id, and their timers must not become one. */
	timer = id == kontend_find_name(name) ? find(owner, id) : NULL;
	if (!timer)
		timer = create(owner, id, description, flags);
	mutex_unlock(&timers_mutex);
	return timer;
}
EXPORT_SYMBOL_GPL(__kontend_timer);

void __kontend_print_timers(struct module *owner)
{
	struct kontend_timer *timer;

	rcu_read_lock();
	list_for_each_entry_rcu(timer, &timers, node) {
		if (READ_ONCE(timer->owner) == owner)
			kontend_timer_print(timer);
	}
	rcu_read_unlock();
}
EXPORT_SYMBOL_GPL(__kontend_print_timers);

/* @owner's exit function has run. Its timers still work, for what may follow that. */
void kontend_timers_retire(struct module *owner, bool print)
{
	struct kontend_timer *timer;

	mutex_lock(&timers_mutex);
	list_for_each_entry(timer, &timers, node) {
		if (timer->owner != owner)
			continue;
		if (print && !(timer->flags & KONTEND_TIMER_NO_SUMMARY))
			kontend_timer_print(timer);
		kontend_timer_flush(timer);
		WRITE_ONCE(timer->owner, NULL);
		cond_resched();
	}
	mutex_unlock(&timers_mutex);
}

/* Every instrumented module has been unloaded by now, since each holds a reference to this one. */
void kontend_timers_free(void)
{
	struct kontend_timer *timer, *next;

	if (list_empty(&timers))
		return;
	list_for_each_entry(timer, &timers, node)
		kontend_timer_destroy(timer);
	synchronize_rcu();
	list_for_each_entry_safe(timer, next, &timers, node)
		kfree(timer);
}

struct description {
	struct kontend_timer_record record;
	u64 buckets[KONTEND_NR_BUCKETS];
	struct kontend_figures sum;
};

static void describe(const struct kontend_timer *timer, struct description *out)
{
	const struct kontend_figures *figures = &out->sum;
	unsigned int bucket, first = 0, end = 0;
	u64 count = 0;

	kontend_timer_sum(timer, &out->sum);
	for (bucket = 0; bucket < KONTEND_NR_BUCKETS; bucket++) {
		if (!figures->buckets[bucket])
			continue;
		first = count ? first : bucket;
		end = bucket + 1;
		count += figures->buckets[bucket];
	}
	memcpy(out->buckets, figures->buckets + first, (end - first) * sizeof(u64));
	out->record = (struct kontend_timer_record){
		.header.type = KONTEND_RECORD_TIMER,
		.header.size = sizeof(out->record) + (end - first) * sizeof(u64),
		.header.time = ktime_get_ns(),
		.id = timer->id,
		.name = timer->name,
		.description = timer->description,
		.owner = timer->owner_name,
		.flags = timer->owner ? 0 : KONTEND_TIMER_UNLOADED,
		.count = count,
		.total_ns = count ? figures->total_ns : 0,
		.min_ns = count ? figures->min_ns : 0,
		.max_ns = count ? figures->max_ns : 0,
		.buckets_offset = sizeof(out->record),
		.first_bucket = first,
		.nr_buckets = end - first,
	};
}

/* Describe as many timers from @batch's position on as fit in @records. Returns their bytes. */
static size_t describe_some(struct kontend_batch *batch, void *records)
{
	u32 first_id = kontend_batch_position(batch);
	const struct kontend_timer *timer;
	size_t used = 0;

	batch->cursor = 0;
	list_for_each_entry(timer, &timers, node) {
		struct description *next = records + used;

		if (timer->id < first_id)
			continue;
		if (used + sizeof(*next) > KONTEND_MIN_READ_BYTES) {
			kontend_batch_resume_at(batch, 0, timer->id);
			break;
		}
		describe(timer, next);
		used += next->record.header.size;
		cond_resched();
	}
	return used;
}

int kontend_timers_read(struct kontend_read_list *request)
{
	int err = request->from ? -EINVAL : kontend_batch_start(&request->batch);
	void *records;
	size_t bytes;

	if (err)
		return err;
	records = kvmalloc(KONTEND_MIN_READ_BYTES, GFP_KERNEL);
	if (!records)
		return -ENOMEM;
	/* Copy without the mutex: a page fault must not delay a module's unloading. */
	mutex_lock(&timers_mutex);
	bytes = describe_some(&request->batch, records);
	mutex_unlock(&timers_mutex);
	err = kontend_batch_append(&request->batch, records, bytes);
	kvfree(records);
	return err;
}
