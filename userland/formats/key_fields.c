// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/key_fields.h"

static void add(struct details *details, const char *name, const char *text)
{
	details->fields[details->count].name = name;
	details->fields[details->count++].text = text;
}

struct details key_details(const struct capture *capture, enum key key, uint32_t site)
{
	const struct capture_site *entry = capture_site(capture, site);
	struct details details = { 0 };

	if (key == KEY_LOCK) {
		add(&details, "named_by",
		    named_by_name(capture_lock(capture, entry->lock)->named_by));
	} else if (key == KEY_CGROUP) {
		add(&details, "pod",
		    capture_string(capture, capture_task(capture, entry->waiter)->pod));
	} else if (key == KEY_HOLDER) {
		add(&details, "holder_state", holder_state_name(entry->holder_state));
		add(&details, "holder_cgroup",
		    capture_string(capture, capture_task(capture, entry->holder)->cgroup));
	}
	return details;
}

struct query with_implied_keys(const struct query *query)
{
	struct query full = *query;

	if (query_has_key(query, KEY_ADDRESS))
		query_add_key(&full, KEY_LOCK);
	query_add_key(&full, KEY_TYPE);
	return full;
}
