// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/infer_holder.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/intern.h"

/*
 * How long before a wait began its holder may have won the lock. Spinlocks are held
 * briefly: any earlier, and another may have taken it since, uncontended and unseen.
 */
#define MAX_HEAD_START_NS 10000

/* Forget the locks' last acquirers at the end of a period, once there are this many. */
#define MAX_REMEMBERED_LOCKS (1U << 16)

struct lock_key {
	uint64_t address;
	uint64_t node;
};

struct acquirer {
	uint64_t time_ns;
	uint32_t task; /* 0 for an interrupt */
	uint32_t cpu;
};

struct row_key {
	uint32_t site;
	uint32_t cpu;
};

struct inferred_wait {
	uint64_t wait_ns;
	uint32_t site;
};

/* The waits with inferred holders that rows of one site and CPU have yet to give up. */
struct pending {
	struct inferred_wait *waits;
	size_t count;
	size_t capacity;
};

struct inference {
	struct capture_sink sink;
	struct capture *capture;
	uint32_t generation;
	struct intern acquirers; /* struct lock_key -> struct acquirer */
	struct intern pending; /* struct row_key -> struct pending */
};

static struct inference *inference_of(struct capture_sink *sink)
{
	return container_of(sink, struct inference, sink);
}

static bool plausible(const struct acquirer *previous, const struct capture_wait *event)
{
	uint64_t reach_ns = event->wait_ns + event->nested_ns + MAX_HEAD_START_NS;

	/* A CPU that spins holds no lock that it is spinning for. */
	return previous->task && previous->cpu != event->cpu &&
	       previous->time_ns <= event->time_ns &&
	       event->time_ns - previous->time_ns <= reach_ns;
}

/* The site of @event with its holder, if that can be told. */
static uint32_t infer(struct inference *inference, const struct capture_wait *event)
{
	struct capture_site site = *capture_site(inference->capture, event->site);
	struct lock_key key = { capture_lock(inference->capture, site.lock)->address, site.node };
	struct acquirer *last, previous;

	if (site.type != KONTEND_LOCK_SPINLOCK || !key.address || event->result)
		return event->site;
	if (capture_was_reset(inference->capture, &inference->generation))
		intern_clear(&inference->acquirers);
	last = intern_get(&inference->acquirers, &key, sizeof(key), NULL);
	previous = *last;
	*last = (struct acquirer){ event->time_ns, site.waiter, event->cpu };
	if (site.holder_state != KONTEND_HOLDER_UNKNOWN || !plausible(&previous, event) ||
	    previous.task == site.waiter)
		return event->site;
	site.holder = previous.task;
	site.holder_state = CAPTURE_HOLDER_INFERRED;
	return capture_add_site(inference->capture, &site);
}

static int on_wait(struct capture_sink *sink, const struct capture_wait *event)
{
	struct inference *inference = inference_of(sink);
	struct capture_sink *next = sink->next;
	struct capture_wait inferred = *event;

	inferred.site = infer(inference, event);
	if (inferred.site != event->site && sink_taking(next, row)) {
		struct row_key key = { event->site, event->cpu };
		struct pending *pending = intern_get(&inference->pending, &key, sizeof(key), NULL);

		pending->waits = xgrow(pending->waits, &pending->capacity, pending->count + 1,
				       sizeof(*pending->waits));
		pending->waits[pending->count++] =
			(struct inferred_wait){ event->wait_ns, inferred.site };
	}
	return sink_wait(next, &inferred);
}

/* Whoever won a lock in the gap is unknown, so nobody from before it can be trusted. */
static int on_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct inference *inference = inference_of(sink);
	struct capture_sink *next = sink->next;

	if (!loss->task)
		intern_clear(&inference->acquirers);
	return sink_loss(next, loss);
}

/* Take a wait out of @stats, unless they cannot have counted it. */
static bool take_wait(struct stats *stats, uint64_t wait_ns)
{
	unsigned int bucket = kontend_bucket(wait_ns);

	if (!histogram_count(&stats->histogram, bucket) || stats->count <= stats->failed ||
	    wait_ns < stats->min_ns || wait_ns > stats->max_ns || wait_ns > stats->spin_ns ||
	    wait_ns > stats->wait_ns || (stats->count == 1 && wait_ns != stats->wait_ns))
		return false;
	stats->histogram.counts[bucket - stats->histogram.first]--;
	stats->count--;
	stats->wait_ns -= wait_ns;
	stats->spin_ns -= wait_ns;
	return true;
}

/* The shortest or longest wait may have been taken, so bound the extremes by what is left. */
static void tighten_extremes(struct stats *stats)
{
	struct histogram *histogram = &stats->histogram;
	uint64_t floor_ns, ceiling_ns = stats->wait_ns;
	uint32_t end;

	for (; histogram->nr && !histogram->counts[0]; histogram->nr--) {
		histogram->counts++;
		histogram->first++;
	}
	while (histogram->nr && !histogram->counts[histogram->nr - 1])
		histogram->nr--;
	end = histogram->first + histogram->nr;
	floor_ns = stats->count == 1 ? stats->wait_ns : kontend_bucket_floor(histogram->first);
	if (end && end < KONTEND_NR_BUCKETS && kontend_bucket_floor(end) <= ceiling_ns)
		ceiling_ns = kontend_bucket_floor(end) - 1;
	if (stats->min_ns < floor_ns)
		stats->min_ns = floor_ns;
	if (stats->max_ns > ceiling_ns)
		stats->max_ns = ceiling_ns;
}

static int emit_wait(struct capture_sink *next, const struct inferred_wait *wait, uint32_t cpu)
{
	uint64_t one = 1;
	const struct capture_row row = {
		.site = wait->site,
		.cpu = cpu,
		.stats.count = 1,
		.stats.wait_ns = wait->wait_ns,
		.stats.spin_ns = wait->wait_ns,
		.stats.min_ns = wait->wait_ns,
		.stats.max_ns = wait->wait_ns,
		.stats.histogram = { .counts = &one,
				     .first = kontend_bucket(wait->wait_ns),
				     .nr = 1 },
	};

	return sink_row(next, &row);
}

static int on_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct inference *inference = inference_of(sink);
	struct row_key key = { row->site, row->cpu };
	struct pending *pending = intern_find(&inference->pending, &key, sizeof(key));
	struct capture_sink *next = sink->next;
	const struct histogram *histogram = &row->stats.histogram;
	uint64_t buckets[KONTEND_NR_BUCKETS];
	struct capture_row rest = *row;
	size_t kept = 0;
	int err = 0;

	if (!pending || !histogram->nr || histogram->nr > KONTEND_NR_BUCKETS)
		return sink_row(next, row);
	memcpy(buckets, histogram->counts, histogram->nr * sizeof(*buckets));
	rest.stats.histogram.counts = buckets;
	for (size_t i = 0; i < pending->count && !err; i++) {
		if (take_wait(&rest.stats, pending->waits[i].wait_ns))
			err = emit_wait(next, &pending->waits[i], row->cpu);
		else
			pending->waits[kept++] = pending->waits[i];
	}
	pending->count = kept;
	if (err || !rest.stats.count)
		return err;
	tighten_extremes(&rest.stats);
	return sink_row(next, &rest);
}

static void drop_pending(struct inference *inference)
{
	for (uint32_t id = 0; id < inference->pending.count; id++)
		free(((struct pending *)intern_value(&inference->pending, id))->waits);
	intern_clear(&inference->pending);
}

static int on_period_end(struct capture_sink *sink)
{
	struct inference *inference = inference_of(sink);
	struct capture_sink *next = sink->next;

	drop_pending(inference);
	if (inference->acquirers.count >= MAX_REMEMBERED_LOCKS)
		intern_clear(&inference->acquirers);
	return sink_period_end(next);
}

struct capture_sink *infer_holder_new(struct capture *capture, struct capture_sink *next)
{
	struct inference *inference = xcalloc(1, sizeof(*inference));

	inference->sink = (struct capture_sink){
		.next = next,
		.wait = on_wait,
		.loss = on_loss,
		.row = sink_taking(next, row) ? on_row : NULL,
		.period_end = on_period_end,
	};
	inference->capture = capture;
	inference->acquirers.value_size = sizeof(struct acquirer);
	inference->pending.value_size = sizeof(struct pending);
	return &inference->sink;
}

void infer_holder_keep_ids(struct capture_sink *sink, struct id_set *kept)
{
	const struct intern *acquirers = &inference_of(sink)->acquirers;

	for (uint32_t i = 0; i < acquirers->count; i++)
		id_set_add(kept, CAPTURE_TASK,
			   ((struct acquirer *)intern_value(acquirers, i))->task);
}

void infer_holder_free(struct capture_sink *sink)
{
	struct inference *inference;

	if (!sink)
		return;
	inference = inference_of(sink);
	drop_pending(inference);
	intern_clear(&inference->acquirers);
	free(inference);
}
