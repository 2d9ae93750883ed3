// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/blame.h"

#include <stdlib.h>
#include <string.h>

#include "names/names.h"
#include "names/unwind.h"
#include "util/alloc.h"

/* The module had no room to keep the stack until it was read. */
#define LOST_FRAME "[lost]"
/* The cache starts afresh at this size. */
#define MAX_RECORDS 8192

struct blames {
	struct source_context *context;
	struct kontend *device;
	struct stack_samples *samples;
	struct intern records; /* an id -> struct kontend_stored */
	/* Many rows of one batch refer to the same records. */
	struct intern named; /* struct named_key -> a stack's or a site's id */
	uint64_t batch;
};

struct named_key {
	uint64_t id;
	uint32_t pid; /* a stack's */
	uint32_t use; /* a stack's lock type, or how many links a wait's chain may have */
};

struct holder_stack {
	struct kontend_holder_stack_record record;
	uint64_t frames[2 * KONTEND_MAX_STACK_DEPTH];
};

struct blames *blames_new(struct source_context *context, struct kontend *device,
			  struct stack_samples *samples)
{
	struct blames *blames = xcalloc(1, sizeof(*blames));

	*blames = (struct blames){ context, device, samples,
				   .records.value_size = sizeof(struct kontend_stored),
				   .named.value_size = sizeof(uint32_t) };
	return blames;
}

void blames_free(struct blames *blames)
{
	intern_clear(&blames->records);
	intern_clear(&blames->named);
	free(blames);
}

/* The record @id, until the next call; or NULL if it is gone, or is not of @type. */
static const void *fetch(struct blames *blames, uint64_t id, unsigned int type)
{
	struct kontend_stored *stored = intern_find(&blames->records, &id, sizeof(id));

	if (!stored) {
		struct kontend_stored fresh = { .size = sizeof(fresh), .id = id };

		if (kontend_get_stored(blames->device, &fresh))
			return NULL;
		if (blames->records.count >= MAX_RECORDS)
			intern_clear(&blames->records);
		stored = intern_get(&blames->records, &id, sizeof(id), NULL);
		*stored = fresh;
	}
	return ((const struct kontend_record *)stored->record)->type == type ? stored->record :
									       NULL;
}

/* Put the frames of the sample that @record refers to in its place, or else leave that out. */
static void complete(struct blames *blames, const struct kontend_holder_stack_record *record,
		     struct holder_stack *whole)
{
	const uint64_t *frames = kontend_stack_frames(&record->header, &record->stack);
	size_t nr_kernel = record->stack.nr_kernel;
	const struct unwound_stack *sampled =
		stack_samples_find(blames->samples, frames[nr_kernel]);

	whole->record = *record;
	whole->record.stack.offset = offsetof(struct holder_stack, frames);
	whole->record.stack.nr_user = sampled ? sampled->nr_frames : record->stack.nr_user - 1;
	if (sampled && !sampled->cut)
		whole->record.header.flags &= ~KONTEND_FLAG_USER_CUT;
	memcpy(mempcpy(whole->frames, frames, nr_kernel * sizeof(*frames)),
	       sampled ? sampled->frames : frames + nr_kernel + 1,
	       whole->record.stack.nr_user * sizeof(*frames));
}

static uint32_t lost_stack(struct capture *capture)
{
	const struct capture_frame frame = { .function = capture_add_text(capture, LOST_FRAME) };
	uint32_t id = capture_add_frame(capture, &frame);

	return capture_add_stack(capture, &id, 1);
}

uint32_t blames_name_stack(struct blames *blames, const struct kontend_holder_stack_record *record,
			   const struct kontend_key *key)
{
	struct holder_stack whole;

	if (!record)
		return lost_stack(blames->context->capture);
	if (record->header.flags & KONTEND_FLAG_SAMPLED) {
		complete(blames, record, &whole);
		record = &whole.record;
	}
	return names_holder_stack(blames->context->names, record, key->type, key->holder.pid);
}

static uint32_t name_stack(struct blames *blames, uint64_t id, const struct kontend_key *key)
{
	const struct named_key named = { id, key->holder.pid, key->type };
	uint32_t *stack = intern_get(&blames->named, &named, sizeof(named), NULL);

	if (!*stack)
		*stack = blames_name_stack(blames, fetch(blames, id, KONTEND_RECORD_HOLDER_STACK),
					   key);
	return *stack;
}

/* The site of the stored wait @id, with at most @links sites in its chain; or 0. */
static uint32_t name_wait(struct blames *blames, uint64_t id, unsigned int links);

static uint32_t apply(struct blames *blames, uint32_t id, const struct kontend_key *key,
		      const struct kontend_blame *blame, unsigned int links)
{
	struct source_context *context = blames->context;
	struct capture_site site = *capture_site(context->capture, id);

	if (!site.holder)
		return id;
	if (blame->stack_id)
		site.holder_stack = name_stack(blames, blame->stack_id, key);
	if (blame->cgroup_id)
		site.throttled_by = names_cgroup(context->names, blame->cgroup_id);
	if (blame->wait_id && links > 1)
		site.holder_wait = name_wait(blames, blame->wait_id, links - 1);
	return capture_add_site(context->capture, &site);
}

static uint32_t name_new_wait(struct blames *blames, uint64_t id, unsigned int links)
{
	const struct kontend_wait_record *record = fetch(blames, id, KONTEND_RECORD_WAIT);
	const struct kontend_blame *stored;
	struct kontend_blame blame = { 0 };
	struct wait_place place;
	struct kontend_key key;
	uint32_t site;

	if (!record)
		return 0;
	/* Both are copied, since the next fetch may free them. */
	stored = kontend_record_blame(&record->header, &record->stack);
	if (stored)
		blame = *stored;
	place = (struct wait_place){ &record->header, &record->key, &record->stack };
	stack_samples_complete(blames->samples, &place);
	key = *place.key;
	if (key.type == KONTEND_LOCK_SLEEP)
		return 0;
	site = names_object_site(
		blames->context->names, place.record, &key, place.stack, 0,
		(struct seen_object){ .id = kontend_record_object(&record->header) });
	return apply(blames, site, &key, &blame, links);
}

static uint32_t name_wait(struct blames *blames, uint64_t id, unsigned int links)
{
	const struct named_key named = { .id = id, .use = links };
	uint32_t *site = intern_get(&blames->named, &named, sizeof(named), NULL);

	if (!*site)
		*site = name_new_wait(blames, id, links);
	return *site;
}

uint32_t blames_apply(struct blames *blames, uint32_t site, const struct kontend_key *key,
		      const struct kontend_blame *blame)
{
	uint64_t batch = names_batch(blames->context->names);

	if (blames->batch != batch || blames->named.count >= MAX_RECORDS)
		intern_clear(&blames->named);
	blames->batch = batch;
	return apply(blames, site, key, blame, CAPTURE_MAX_CHAIN);
}
