// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/open_holders.h"

#include <stdlib.h>
#include <string.h>

#include "source/machine.h"
#include "util/alloc.h"
#include "util/units.h"

/* Lists usually come once a second, and rows a little after their waits. */
#define FRESH_NS (1500 * NS_PER_MS)
#define MAX_SIGHTINGS 4096

struct sighting {
	uint64_t time_ns;
	uint32_t stack;
};

void open_holders_destroy(struct open_holders *holders)
{
	free(holders->next);
	intern_clear(&holders->sightings);
}

void open_holders_expect(struct open_holders *holders, const struct kontend_record *record)
{
	free(holders->next);
	holders->next = record ? memcpy(xcalloc(1, record->size), record, record->size) : NULL;
}

static struct sighting *sighting_of(struct open_holders *holders, const struct capture_site *site)
{
	const struct capture *capture = holders->context->capture;
	const uint32_t key[] = { capture_lock(capture, site->lock)->name, site->holder };

	if (capture_was_reset(capture, &holders->generation) ||
	    holders->sightings.count >= MAX_SIGHTINGS)
		intern_clear(&holders->sightings);
	holders->sightings.value_size = sizeof(struct sighting);
	return intern_get(&holders->sightings, key, sizeof(key), NULL);
}

void open_holders_place(struct open_holders *holders, const struct kontend_key *key,
			struct capture_waiter *waiter)
{
	struct capture *capture = holders->context->capture;
	struct capture_site site = *capture_site(capture, waiter->site);

	if (holders->next)
		waiter->holder_stack = blames_name_stack(holders->blames, holders->next, key);
	if (!site.holder || !waiter->holder_stack)
		return;
	site.holder_stack = waiter->holder_stack;
	waiter->site = capture_add_site(capture, &site);
	*sighting_of(holders, &site) = (struct sighting){ waiter->time_ns, site.holder_stack };
}

uint32_t open_holders_recall(struct open_holders *holders, uint32_t id, uint64_t ns)
{
	struct capture_site site = *capture_site(holders->context->capture, id);
	const struct sighting *sighting;

	if (!site.holder || site.holder_stack)
		return id;
	sighting = sighting_of(holders, &site);
	if (sighting->time_ns + FRESH_NS + ns < machine_now_ns())
		return id;
	site.holder_stack = sighting->stack;
	return capture_add_site(holders->context->capture, &site);
}
