// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/open_chains.h"

#include "util/intern.h"

struct listed {
	uint32_t site;
	bool is_on_path;
};

static struct listed *find(const struct capture *capture, struct intern *by_tid, uint32_t task)
{
	return intern_find(by_tid, &capture_task(capture, task)->tid, sizeof(uint32_t));
}

/* The module takes a wait that it is not timing for any other sleep. */
static bool may_wait(unsigned int holder_state)
{
	return holder_state == KONTEND_HOLDER_LOCK_WAIT || holder_state == KONTEND_HOLDER_ASLEEP ||
	       holder_state == KONTEND_HOLDER_IO;
}

/* Site @id, with at most @links sites in its chain. */
static uint32_t follow(struct capture *capture, struct intern *by_tid, uint32_t id,
		       unsigned int links)
{
	struct capture_site site = *capture_site(capture, id);
	struct listed *own = find(capture, by_tid, site.waiter);
	struct listed *next = find(capture, by_tid, site.holder);

	if (!own || !next || !may_wait(site.holder_state))
		return id;
	site.holder_state = KONTEND_HOLDER_LOCK_WAIT;
	own->is_on_path = true;
	if (links > 1 && !next->is_on_path)
		site.holder_wait = follow(capture, by_tid, next->site, links - 1);
	own->is_on_path = false;
	return capture_add_site(capture, &site);
}

void open_chains_link(struct capture *capture, struct capture_waiter *waiters, size_t count)
{
	struct intern by_tid = { .value_size = sizeof(struct listed) };

	for (size_t i = 0; i < count; i++) {
		const struct capture_site *site = capture_site(capture, waiters[i].site);
		uint32_t tid = capture_task(capture, site->waiter)->tid;

		if (tid && site->type != KONTEND_LOCK_SLEEP)
			*(struct listed *)intern_get(&by_tid, &tid, sizeof(tid), NULL) =
				(struct listed){ .site = waiters[i].site };
	}
	for (size_t i = 0; i < count; i++)
		waiters[i].site = follow(capture, &by_tid, waiters[i].site, CAPTURE_MAX_CHAIN);
	intern_clear(&by_tid);
}
