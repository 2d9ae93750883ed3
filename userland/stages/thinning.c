// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/thinning.h"

#include <stdlib.h>
#include <zlib.h>

#include "capture/remap_ids.h"
#include "util/alloc.h"

/* A lock's name takes the next step after this many new sites, or fewer in a crowded dictionary. */
#define STEP_SITES 2000
#define CROWDED_SITES 60000
#define CROWDED_STEP_SITES 50

/* What a new site loses, in this order. */
enum step {
	STEP_NONE,
	STEP_WAITING_THREAD,
	STEP_HOLDING_THREAD,
	STEP_INSTANCE,
	STEP_OBJECT,
	STEP_PROCESSES,
	STEP_HOLDERS_CODE,
};

struct progress {
	enum step step;
	uint32_t nr_sites; /* since that was taken */
};

struct thinning {
	struct capture_sink sink;
	struct capture_sink *out; /* not @sink.next, which would get the ids of @from */
	struct capture *from;
	unsigned int kept_parts;
	bool keeps_instances;
	bool keeps_objects;
	uint32_t generation;

	struct id_map copies;
	struct id_map hashes; /* of each entry's content, which outlast a reset */
	struct intern whole; /* the hashes of the sites that were copied whole */
	struct intern progress; /* by the copy of a lock's name */
	uint32_t *sites; /* the copy of each of @from's, or 0 */
	size_t sites_capacity;

	bool in_period;
	struct capture_waiter *waiters; /* of the latest period, with the ids of @from */
	size_t nr_waiters;
	size_t waiters_capacity;
};

static struct thinning *stage_of(struct capture_sink *sink)
{
	return container_of(sink, struct thinning, sink);
}

static uint32_t thin_task(struct capture *capture, uint32_t id, bool drops_process)
{
	struct capture_task task = *capture_task(capture, id);

	if (!task.pid)
		return id;
	task.process_comm = task.process_comm ?: task.comm;
	task.tid = 0;
	task.comm = 0;
	if (drops_process) {
		task.pid = 0;
		task.ancestors = 0;
	}
	return capture_add_task(capture, &task);
}

static uint32_t thin_lock(const struct thinning *stage, uint32_t id, enum step step)
{
	struct capture_lock lock = *capture_lock(stage->from, id);

	if (step >= STEP_INSTANCE && !stage->keeps_instances) {
		lock.address = 0;
		lock.pid = 0;
		lock.memory = 0;
	}
	if (step >= STEP_OBJECT && !stage->keeps_objects)
		lock.object = 0;
	return capture_add_lock(stage->from, &lock);
}

/* NOLINTNEXTLINE(misc-no-recursion): a chain has at most CAPTURE_MAX_CHAIN sites */
static uint32_t thin_site(const struct thinning *stage, uint32_t id, enum step step)
{
	struct capture_site site = *capture_site(stage->from, id);

	if (!id || !step)
		return id;
	site.lock = thin_lock(stage, site.lock, step);
	if (!(stage->kept_parts & SITE_PART_WAITER))
		site.waiter = thin_task(stage->from, site.waiter, step >= STEP_PROCESSES);
	if (step >= STEP_HOLDING_THREAD && !(stage->kept_parts & SITE_PART_HOLDER))
		site.holder = thin_task(stage->from, site.holder, step >= STEP_PROCESSES);
	if (!(stage->kept_parts & SITE_PART_HOLDER))
		site.holder_wait =
			step < STEP_HOLDERS_CODE ? thin_site(stage, site.holder_wait, step) : 0;
	if (step >= STEP_HOLDERS_CODE && !(stage->kept_parts & SITE_PART_HOLDER_STACK))
		site.holder_stack = 0;
	return capture_add_site(stage->from, &site);
}

/* Where two sites collide, one keeps more detail than it would have. */
static uint32_t hash_entry(struct id_map *map, enum capture_kind kind, const void *entry,
			   size_t size)
{
	return crc32(kind, entry, size);
}

static void count_new_site(struct progress *progress, uint32_t nr_sites)
{
	if (++progress->nr_sites < (nr_sites < CROWDED_SITES ? STEP_SITES : CROWDED_STEP_SITES) ||
	    nr_sites < THINNING_WHOLE_SITES || progress->step == STEP_HOLDERS_CODE)
		return;
	progress->step++;
	progress->nr_sites = 0;
}

static uint32_t copy_site(struct thinning *stage, uint32_t id)
{
	uint32_t name = capture_lock(stage->from, capture_site(stage->from, id)->lock)->name;
	uint32_t hash = id, nr_sites = capture_count(stage->copies.to, CAPTURE_SITE);
	struct progress *progress;

	remap_id(&stage->copies, CAPTURE_STRING, &name);
	remap_id(&stage->hashes, CAPTURE_SITE, &hash);
	progress = intern_get(&stage->progress, &name, sizeof(name), NULL);
	if (!progress->step)
		intern_add(&stage->whole, &hash, sizeof(hash));
	else if (!intern_find(&stage->whole, &hash, sizeof(hash)))
		id = thin_site(stage, id, progress->step);
	remap_id(&stage->copies, CAPTURE_SITE, &id);
	if (id >= nr_sites)
		count_new_site(progress, nr_sites);
	return id;
}

/* A site keeps its copy, since an amendment must find the time that it takes back. */
static uint32_t site_of(struct thinning *stage, uint32_t id)
{
	stage->sites = xgrow(stage->sites, &stage->sites_capacity, id + 1UL, sizeof(*stage->sites));
	if (!stage->sites[id])
		stage->sites[id] = copy_site(stage, id);
	return stage->sites[id];
}

static void check_generation(struct thinning *stage)
{
	if (!capture_was_reset(stage->from, &stage->generation))
		return;
	free(stage->sites);
	stage->sites = NULL;
	stage->sites_capacity = 0;
	stage->nr_waiters = 0;
}

static int take_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct thinning *stage = stage_of(sink);
	struct capture_period copy = *period;
	int err = stage->in_period ? sink_period_end(stage->out) : 0;

	check_generation(stage);
	stage->in_period = true;
	if (period->start_ns < period->end_ns)
		stage->nr_waiters = 0;
	period_visit_ids(&copy, remap_id, &stage->copies);
	/* Each generation of @from has a node of its own for the same machine. */
	stage->copies.node = copy.node;
	return err ?: sink_period(stage->out, &copy);
}

static int take_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct thinning *stage = stage_of(sink);
	struct capture_row copy = *row;

	copy.site = site_of(stage, row->site);
	if (!(stage->kept_parts & SITE_PART_CPU))
		copy.cpu = 0;
	return sink_row(stage->out, &copy);
}

static int take_hold(struct capture_sink *sink, const struct capture_hold *hold)
{
	struct capture_hold copy = *hold;

	copy.site = site_of(stage_of(sink), hold->site);
	return sink_hold(stage_of(sink)->out, &copy);
}

static int take_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct thinning *stage = stage_of(sink);

	stage->waiters = xgrow(stage->waiters, &stage->waiters_capacity, stage->nr_waiters + 1,
			       sizeof(*waiter));
	stage->waiters[stage->nr_waiters++] = *waiter;
	return 0;
}

#define DEFINE_COPYING(kind)                                                                 \
	static int take_##kind(struct capture_sink *sink, const struct capture_##kind *item) \
	{                                                                                    \
		struct capture_##kind copy = *item;                                          \
		kind##_visit_ids(&copy, remap_id, &stage_of(sink)->copies);                  \
		return sink_##kind(stage_of(sink)->out, &copy);                              \
	}

DEFINE_COPYING(loss)
DEFINE_COPYING(annotation)
DEFINE_COPYING(timer)

struct capture_sink *thinning_new(struct capture *from, struct capture *to, const enum key *keys,
				  size_t nr_keys, struct capture_sink *next)
{
	struct thinning *stage = xcalloc(1, sizeof(*stage));

	*stage = (struct thinning){
		.sink = { .period = take_period,
			  .row = take_row,
			  .hold = take_hold,
			  .waiter = take_waiter,
			  .loss = take_loss,
			  .annotation = take_annotation,
			  .timer = take_timer },
		.out = next,
		.from = from,
		.generation = capture_generation(from),
		.copies = { .from = from, .to = to },
		.hashes = { .from = from, .add = hash_entry, .node = 1 },
		.progress.value_size = sizeof(struct progress),
	};
	for (size_t i = 0; i < nr_keys; i++) {
		stage->kept_parts |= key_table[keys[i]].part;
		stage->keeps_instances |= key_has(keys[i], KEY_SHOWS_ADDRESS);
		stage->keeps_objects |= keys[i] == KEY_OBJECT;
	}
	return &stage->sink;
}

int thinning_finish(struct capture_sink *sink)
{
	struct thinning *stage = stage_of(sink);
	int err = 0;

	check_generation(stage);
	for (size_t i = 0; i < stage->nr_waiters && !err; i++) {
		waiter_visit_ids(&stage->waiters[i], remap_id, &stage->copies);
		err = sink_waiter(stage->out, &stage->waiters[i]);
	}
	if (!err && stage->in_period)
		err = sink_period_end(stage->out);
	id_map_clear(&stage->copies);
	id_map_clear(&stage->hashes);
	intern_clear(&stage->whole);
	intern_clear(&stage->progress);
	free(stage->sites);
	free(stage->waiters);
	free(stage);
	return err;
}
