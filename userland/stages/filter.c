// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/filter.h"

#include <stdlib.h>

#include "capture/labels.h"
#include "capture/lock_types.h"
#include "stages/filter_tally.h"
#include "stages/filter_threads.h"
#include "stages/lock_set.h"
#include "util/alloc.h"

enum verdict {
	UNSEEN,
	KEEP,
	DISCARD,
	UNDECIDED, /* it would be kept but for its waiter, who is not known */
};

struct verdicts {
	uint8_t *by_id;
	size_t count;
};

struct filter_sink {
	struct capture_sink sink;
	const struct capture *capture;
	struct filter filter;
	struct filter_items items;
	struct filter_tally *tally; /* or NULL */
	char *threads; /* or NULL */
	uint32_t generation;
	struct verdicts sites;
	struct verdicts tasks;
	struct lock_set kept;
};

static struct filter_sink *self_of(struct capture_sink *sink)
{
	return container_of(sink, struct filter_sink, sink);
}

static void forget_verdicts(struct filter_sink *self)
{
	free(self->sites.by_id);
	free(self->tasks.by_id);
	self->sites = (struct verdicts){ 0 };
	self->tasks = (struct verdicts){ 0 };
}

static void forget_ids(struct filter_sink *self)
{
	forget_verdicts(self);
	lock_set_clear(&self->kept);
}

static uint8_t *find_verdict(struct filter_sink *self, struct verdicts *verdicts, uint32_t id)
{
	if (capture_was_reset(self->capture, &self->generation))
		forget_ids(self);
	if (id >= verdicts->count)
		verdicts->by_id = xgrow(verdicts->by_id, &verdicts->count, id + 1UL, 1);
	return &verdicts->by_id[id];
}

/* Returns the FILTER_* parts that @subject fails. */
static unsigned int judge(struct filter_sink *self, const struct filter_subject *subject)
{
	if (self->tally)
		filter_tally_add(self->tally, subject);
	return filter_items_fail(&self->items, subject);
}

static struct filter_subject task_subject(const struct filter_sink *self, uint32_t task)
{
	return (struct filter_subject){
		.capture = self->capture,
		.parts = FILTER_TASK | FILTER_CGROUP,
		.task = task,
		.cgroup = capture_task(self->capture, task)->cgroup,
	};
}

static bool task_matches(struct filter_sink *self, uint32_t task)
{
	uint8_t *verdict = find_verdict(self, &self->tasks, task);

	if (*verdict == UNSEEN) {
		const struct filter_subject subject = task_subject(self, task);

		*verdict = judge(self, &subject) ? DISCARD : KEEP;
	}
	return *verdict == KEEP;
}

static bool cgroup_matches(struct filter_sink *self, uint32_t path)
{
	return !judge(self, &(struct filter_subject){ .capture = self->capture,
						      .parts = FILTER_CGROUP,
						      .cgroup = path });
}

static bool cpu_matches(struct filter_sink *self, uint64_t cpu)
{
	if (self->tally)
		filter_tally_add_cpu(self->tally, cpu);
	return !self->filter.has_cpus || cpu_mask_has(self->filter.cpu_mask, cpu);
}

static bool hides_sleeps_of(const struct filter_sink *self, uint32_t node)
{
	uint32_t types = self->filter.hides_sleeps ? capture_node(self->capture, node)->types : 0;

	return (types & SLEEP_TYPE) && types != SLEEP_TYPE;
}

static enum verdict judge_site(struct filter_sink *self, uint32_t id)
{
	const struct capture_site *site = capture_site(self->capture, id);
	struct filter_subject subject = task_subject(self, site->waiter);
	unsigned int failed;

	if (site->type == KONTEND_LOCK_SLEEP && hides_sleeps_of(self, site->node))
		return DISCARD;
	if (self->filter.older_types_only && (site->flags & SITE_IS_SLEEP))
		return DISCARD;
	subject.parts |= FILTER_TYPE;
	subject.type = site->type;
	if (self->items.parts & (FILTER_LOCK | FILTER_CALLER)) {
		subject.parts |= FILTER_LOCK | FILTER_CALLER;
		subject.lock = key_label(self->capture, KEY_LOCK, id, 0);
		subject.caller = key_label(self->capture, KEY_CALLER, id, 0);
	}
	failed = judge(self, &subject);
	free(subject.lock);
	free(subject.caller);

	if (!failed)
		return KEEP;
	if (site->waiter || site->context != KONTEND_CONTEXT_TASK)
		return DISCARD;
	return failed & ~(FILTER_TASK | FILTER_CGROUP) ? DISCARD : UNDECIDED;
}

static enum verdict judge_wait(struct filter_sink *self, uint32_t site, uint32_t cpu)
{
	uint8_t *verdict = find_verdict(self, &self->sites, site);

	if (*verdict == UNSEEN)
		*verdict = judge_site(self, site);
	if (!cpu_matches(self, cpu))
		return DISCARD;
	if (self->tally && *verdict == KEEP)
		self->tally->any_passed = true;
	return *verdict;
}

static int filter_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	if (judge_wait(self_of(sink), wait->site, wait->cpu) != KEEP)
		return 0;
	return sink_wait(sink->next, wait);
}

static void add_undecided(struct filter_sink *self, uint64_t count, uint64_t wait_ns)
{
	if (!self->tally)
		return;
	self->tally->sums.undecided_count += count;
	self->tally->sums.undecided_wait_ns += wait_ns;
}

static bool cuts_node(const struct filter_sink *self, uint32_t node)
{
	return self->filter.older_types_only && capture_node(self->capture, node)->types;
}

static int filter_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct filter_sink *self = self_of(sink);
	struct capture_period copy = *period;

	if (self->threads &&
	    strcmp(self->threads, capture_string(self->capture, copy.threads.filter)) != 0)
		copy.threads = (struct capture_thread_times){ 0 };
	if (copy.threads.filter)
		copy.threads.is_narrowed |= filter_narrows_locks(&self->filter);
	if (self->items.parts || self->filter.has_cpus || self->filter.min_wait_ns ||
	    hides_sleeps_of(self, copy.node) || cuts_node(self, copy.node)) {
		copy.undecided_count += copy.dropped_count;
		copy.undecided_wait_ns += copy.dropped_wait_ns;
		copy.dropped_count = 0;
		copy.dropped_wait_ns = 0;
		copy.dropped_spin_ns = 0;
	}
	add_undecided(self, copy.undecided_count, copy.undecided_wait_ns);
	return sink_period(sink->next, &copy);
}

/* Emit @row without an rwsem's optimistic spinning, if that is to be left out. */
static int emit_row(struct filter_sink *self, const struct capture_row *row)
{
	const struct capture_site *site = capture_site(self->capture, row->site);
	struct capture_row blocked;

	if (site->type != KONTEND_LOCK_RWSEM_WRITE || !cuts_node(self, site->node))
		return sink_row(self->sink.next, row);
	blocked = *row;
	blocked.stats.wait_ns -= row->stats.spin_ns;
	blocked.stats.outside_ns += row->stats.spin_ns;
	blocked.stats.spin_ns = 0;
	blocked.amendment.wait_ns -= row->amendment.spin_ns;
	blocked.amendment.spin_ns = 0;
	return sink_row(self->sink.next, &blocked);
}

static bool chooses_holds(const struct filter_sink *self)
{
	return self->items.parts || self->filter.has_cpus;
}

static void note_kept(struct filter_sink *self, uint32_t site)
{
	if (chooses_holds(self))
		lock_set_add(&self->kept, self->capture, site);
}

static int filter_row(struct capture_sink *sink, const struct capture_row *row)
{
	enum verdict verdict = judge_wait(self_of(sink), row->site, row->cpu);

	if (verdict == UNDECIDED)
		add_undecided(self_of(sink), row->stats.count, row->stats.wait_ns);
	if (verdict != KEEP)
		return 0;
	note_kept(self_of(sink), row->site);
	return emit_row(self_of(sink), row);
}

static int filter_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	if (judge_wait(self_of(sink), waiter->site, waiter->cpu) != KEEP)
		return 0;
	note_kept(self_of(sink), waiter->site);
	return sink_waiter(sink->next, waiter);
}

static int filter_hold(struct capture_sink *sink, const struct capture_hold *hold)
{
	struct filter_sink *self = self_of(sink);

	if (capture_was_reset(self->capture, &self->generation))
		forget_ids(self);
	if (chooses_holds(self) && !lock_set_may_have(&self->kept, self->capture, hold->site))
		return 0;
	return sink_hold(sink->next, hold);
}

static int filter_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct filter_sink *self = self_of(sink);
	bool has_task = task_matches(self, annotation->task);

	if (annotation_is_hit(self->capture, annotation))
		return sink_annotation(sink->next, annotation);
	/* An interval may have run on any CPU before the one that it ended on. */
	if (annotation->kind != ANNOTATION_INTERVAL && !cpu_matches(self, annotation->cpu))
		return 0;
	return has_task ? sink_annotation(sink->next, annotation) : 0;
}

static int filter_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	return task_matches(self_of(sink), timer->task) ? sink_timer(sink->next, timer) : 0;
}

static bool sample_matches(struct filter_sink *self, const struct capture_sample *sample)
{
	switch (sample->scope) {
	case SCOPE_THREAD:
	case SCOPE_PROCESS:
		return task_matches(self, sample->subject);
	case SCOPE_CPU:
		return cpu_matches(self, sample->id);
	case SCOPE_CGROUP:
		return cgroup_matches(self, sample->subject);
	default:
		return true;
	}
}

static int filter_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	return sample_matches(self_of(sink), sample) ? sink_sample(sink->next, sample) : 0;
}

static void keep_ids(struct capture_sink *sink, struct id_set *kept)
{
	forget_verdicts(self_of(sink));
	lock_set_keep_ids(&self_of(sink)->kept, kept);
	sink_keep_ids(sink->next, kept);
}

struct capture_sink *filter_sink_new(const struct capture *capture, const struct filter *filter,
				     struct capture_sink *next)
{
	struct filter_sink *self = xcalloc(1, sizeof(*self));

	self->sink = (struct capture_sink){
		.next = next,
		/* A source need not decode the events that nobody wants. */
		.wait = sink_taking(next, wait) ? filter_wait : NULL,
		.period = filter_period,
		.row = filter_row,
		.waiter = filter_waiter,
		.hold = filter_hold,
		.keep_ids = keep_ids,
		.annotation = sink_taking(next, annotation) ? filter_annotation : NULL,
		.timer = sink_taking(next, timer) ? filter_timer : NULL,
		.sample = sink_taking(next, sample) ? filter_sample : NULL,
	};
	self->capture = capture;
	self->filter = *filter;
	self->threads = filter_threads_text(filter);
	filter_items_init(&self->items, filter);
	return &self->sink;
}

void filter_sink_tally(struct capture_sink *sink, struct filter_tally *tally)
{
	struct filter_sink *self = self_of(sink);

	self->tally = tally;
	if (tally)
		filter_tally_start(tally, self->items.parts);
}

void filter_sink_free(struct capture_sink *sink)
{
	if (!sink)
		return;
	forget_ids(self_of(sink));
	filter_items_destroy(&self_of(sink)->items);
	free(self_of(sink)->threads);
	free(self_of(sink));
}
