// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/open_wait.h"

#include "capture/lock_types.h"

static struct open_wait_key key_of(const struct capture *capture,
				   const struct capture_waiter *waiter)
{
	const struct capture_site *site = capture_site(capture, waiter->site);
	struct open_wait_key key = {
		.tid = capture_task(capture, site->waiter)->tid,
		.type = site->type,
	};

	if (!key.tid && lock_type_in(site->type, KONTEND_SPINNING_TYPES))
		key.id = (uint64_t)waiter->cpu << 8 | site->context;
	else if (!key.tid)
		key.id = waiter->wait_id;
	return key;
}

struct open_wait open_wait_of(const struct capture *capture, const struct capture_waiter *waiter,
			      const struct capture_period *period)
{
	bool unknown = waiter->elapsed_ns == CAPTURE_ELAPSED_UNKNOWN;

	/* A sleeper that is older than the measurement is in its first list. */
	return (struct open_wait){
		.key = key_of(capture, waiter),
		.site = waiter->site,
		.cpu = waiter->cpu,
		.wait_id = waiter->wait_id,
		.start_ns = unknown ? period->start_ns : waiter->time_ns - waiter->elapsed_ns,
		.seen_ns = waiter->time_ns,
		.start_is_unknown = unknown,
		.is_from_module = site_is_from_module(capture_site(capture, waiter->site)),
		.is_untimed = unknown || (waiter->flags & WAITER_IS_UNTIMED),
	};
}

struct open_wait *open_wait_find(const struct intern *table, const struct open_wait *wait)
{
	struct open_wait *known = intern_find(table, &wait->key, sizeof(wait->key));

	if (!known || known->start_is_unknown != wait->start_is_unknown)
		return NULL;
	if (known->wait_id && wait->wait_id)
		return known->wait_id == wait->wait_id ? known : NULL;
	return wait->start_is_unknown || wait->start_ns < known->seen_ns ? known : NULL;
}

struct open_wait *open_wait_add(struct intern *table, const struct open_wait *wait)
{
	struct open_wait *entry;

	table->value_size = sizeof(*entry);
	entry = intern_get(table, &wait->key, sizeof(wait->key), NULL);
	*entry = *wait;
	return entry;
}

void open_waits_keep_ids(const struct intern *table, struct id_set *kept)
{
	for (uint32_t i = 0; i < table->count; i++)
		id_set_add(kept, CAPTURE_SITE, ((struct open_wait *)intern_value(table, i))->site);
}
