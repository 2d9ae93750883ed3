// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/coverage.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

#define ANY_THREAD UINT64_MAX

enum subject_kind {
	SUBJECT_DROPPED,
	SUBJECT_LOCK_NAME,
	SUBJECT_LOCK_ADDRESS,
	SUBJECT_ANNOTATIONS,
	SUBJECT_TIMER,
	SUBJECT_SERIES,
};

/* Something of a machine that a file has items about. */
struct subject {
	uint32_t machine;
	uint16_t kind;
	uint16_t type; /* of a lock, or the scope of a series */
	uint64_t what; /* a name or an address */
	uint64_t who; /* a thread, a process or a series' subject */
};

struct machine {
	int64_t end_ns;
	int64_t earlier_end_ns;
};

struct site_state {
	bool is_noted;
	bool is_repeat;
	uint32_t judged_in; /* the file for which @is_repeat holds */
};

struct coverage {
	struct capture_sink sink;
	const struct capture *capture;
	uint32_t file; /* counts from 1 */
	struct intern machines; /* struct machine by name */
	struct intern subjects; /* the first file that had each */
	struct site_state *sites;
	size_t sites_capacity;
};

static struct coverage *coverage_of(struct capture_sink *sink)
{
	return container_of(sink, struct coverage, sink);
}

static struct subject subject_of(const struct coverage *coverage, uint32_t node,
				 enum subject_kind kind, uint64_t what, uint64_t who)
{
	const struct capture_node *entry = capture_node(coverage->capture, node);

	return (struct subject){ entry->is_worker ? UINT32_MAX : entry->name, kind, 0, what, who };
}

static void note(struct coverage *coverage, struct subject subject)
{
	uint32_t *file = intern_get(&coverage->subjects, &subject, sizeof(subject), NULL);

	*file = *file ?: coverage->file;
}

static bool is_earlier(const struct coverage *coverage, struct subject subject)
{
	const uint32_t *file = intern_find(&coverage->subjects, &subject, sizeof(subject));

	return file && *file < coverage->file;
}

/* Two recorders may find different names for one lock, unless it is a symbol. */
static struct subject lock_subject(const struct coverage *coverage, const struct capture_site *site,
				   bool by_address, uint64_t tid)
{
	const struct capture_lock *lock = capture_lock(coverage->capture, site->lock);
	struct subject subject =
		by_address && lock->address && lock->named_by != NAMED_BY_SYMBOL ?
			subject_of(coverage, site->node, SUBJECT_LOCK_ADDRESS, lock->address, tid) :
			subject_of(coverage, site->node, SUBJECT_LOCK_NAME, lock->name, tid);

	subject.type = site->type;
	return subject;
}

static struct subject annotation_subject(const struct coverage *coverage,
					 const struct capture_annotation *annotation)
{
	return subject_of(coverage, annotation->node, SUBJECT_ANNOTATIONS, annotation->name,
			  capture_task(coverage->capture, annotation->task)->tid);
}

static struct subject timer_subject(const struct coverage *coverage,
				    const struct capture_timer *timer)
{
	return subject_of(coverage, timer->node, SUBJECT_TIMER, timer->name,
			  capture_task(coverage->capture, timer->task)->pid);
}

static struct subject sample_subject(const struct coverage *coverage,
				     const struct capture_sample *sample)
{
	struct subject subject =
		subject_of(coverage, sample->node, SUBJECT_SERIES, sample->name, sample->id);

	subject.type = sample->scope;
	return subject;
}

static struct site_state *state_of(struct coverage *coverage, uint32_t site)
{
	coverage->sites = xgrow(coverage->sites, &coverage->sites_capacity, site + 1UL,
				sizeof(*coverage->sites));
	return &coverage->sites[site];
}

static void note_site(struct coverage *coverage, uint32_t id)
{
	struct site_state *state = state_of(coverage, id);
	const struct capture_site *site;

	if (state->is_noted)
		return;
	state->is_noted = true;
	site = capture_site(coverage->capture, id);
	for (int by_address = 0; by_address < 2; by_address++) {
		note(coverage, lock_subject(coverage, site, by_address,
					    capture_task(coverage->capture, site->waiter)->tid));
		note(coverage, lock_subject(coverage, site, by_address, ANY_THREAD));
	}
}

/* A row with no thread may hold any thread's waits, and the dropped waits may be any at all. */
static bool is_repeat(const struct coverage *coverage, const struct capture_site *site)
{
	uint64_t tid = capture_task(coverage->capture, site->waiter)->tid;

	for (int by_address = 0; by_address < 2; by_address++) {
		if (is_earlier(coverage,
			       lock_subject(coverage, site, by_address, tid ?: ANY_THREAD)) ||
		    is_earlier(coverage, lock_subject(coverage, site, by_address, 0)))
			return true;
	}
	return is_earlier(coverage, subject_of(coverage, site->node, SUBJECT_DROPPED, 0, 0));
}

bool coverage_has_site(struct coverage *coverage, uint32_t site)
{
	struct site_state *state = state_of(coverage, site);

	if (state->judged_in != coverage->file) {
		state->judged_in = coverage->file;
		state->is_repeat = is_repeat(coverage, capture_site(coverage->capture, site));
	}
	return state->is_repeat;
}

bool coverage_has_annotation(const struct coverage *coverage,
			     const struct capture_annotation *annotation)
{
	/* Each recorder has hits of its own. */
	return !annotation_is_hit(coverage->capture, annotation) &&
	       is_earlier(coverage, annotation_subject(coverage, annotation));
}

bool coverage_has_timer(const struct coverage *coverage, const struct capture_timer *timer)
{
	return is_earlier(coverage, timer_subject(coverage, timer));
}

bool coverage_has_sample(const struct coverage *coverage, const struct capture_sample *sample)
{
	return is_earlier(coverage, sample_subject(coverage, sample));
}

int64_t coverage_end_ns(const struct coverage *coverage, uint32_t node)
{
	const struct capture_node *entry = capture_node(coverage->capture, node);
	const struct machine *machine =
		intern_find(&coverage->machines, &entry->name, sizeof(entry->name));

	return machine && !entry->is_worker ? machine->earlier_end_ns : 0;
}

static int note_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct coverage *coverage = coverage_of(sink);
	const struct capture_node *node = capture_node(coverage->capture, period->node);
	int64_t end_ns = period->end_ns + node->wall_offset_ns;

	if (!node->is_worker) {
		struct machine *machine =
			intern_get(&coverage->machines, &node->name, sizeof(node->name), NULL);

		machine->end_ns = MAX(machine->end_ns, end_ns);
	}
	if (period->dropped_count)
		note(coverage, subject_of(coverage, period->node, SUBJECT_DROPPED, 0, 0));
	return sink_period(sink->next, period);
}

static int note_row(struct capture_sink *sink, const struct capture_row *row)
{
	note_site(coverage_of(sink), row->site);
	return sink_row(sink->next, row);
}

static int note_hold(struct capture_sink *sink, const struct capture_hold *hold)
{
	struct coverage *coverage = coverage_of(sink);
	const struct capture_site *site = capture_site(coverage->capture, hold->site);

	/* A hold has no waiter, but unlike a row it does not stand for every thread's waits. */
	for (int by_address = 0; by_address < 2; by_address++)
		note(coverage, lock_subject(coverage, site, by_address, ANY_THREAD));
	return sink_hold(sink->next, hold);
}

static int note_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	note(coverage_of(sink), annotation_subject(coverage_of(sink), annotation));
	return sink_annotation(sink->next, annotation);
}

static int note_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	note(coverage_of(sink), timer_subject(coverage_of(sink), timer));
	return sink_timer(sink->next, timer);
}

static int note_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	note(coverage_of(sink), sample_subject(coverage_of(sink), sample));
	return sink_sample(sink->next, sample);
}

struct coverage *coverage_new(const struct capture *capture, struct capture_sink *next)
{
	struct coverage *coverage = xcalloc(1, sizeof(*coverage));

	*coverage = (struct coverage){
		.sink.next = next,
		.sink.period = note_period,
		.sink.row = note_row,
		.sink.hold = note_hold,
		.sink.annotation = note_annotation,
		.sink.timer = note_timer,
		.sink.sample = note_sample,
		.capture = capture,
		.file = 1,
		.machines.value_size = sizeof(struct machine),
		.subjects.value_size = sizeof(uint32_t),
	};
	return coverage;
}

void coverage_free(struct coverage *coverage)
{
	if (!coverage)
		return;
	intern_clear(&coverage->machines);
	intern_clear(&coverage->subjects);
	free(coverage->sites);
	free(coverage);
}

struct capture_sink *coverage_sink(struct coverage *coverage)
{
	return &coverage->sink;
}

void coverage_end_file(struct coverage *coverage)
{
	for (uint32_t i = 0; i < coverage->machines.count; i++) {
		struct machine *machine = intern_value(&coverage->machines, i);

		machine->earlier_end_ns = machine->end_ns;
	}
	coverage->file++;
}

static bool is_of_file(const void *subject, void *first_file, void *file)
{
	return *(uint32_t *)first_file == *(uint32_t *)file;
}

void coverage_keep_ids(struct coverage *coverage, bool may_overlap, struct id_set *kept)
{
	if (!may_overlap)
		intern_remove_if(&coverage->subjects, is_of_file, &coverage->file);
	for (uint32_t i = 0; i < coverage->subjects.count; i++) {
		const struct subject *subject = intern_key(&coverage->subjects, i, NULL);

		if (subject->kind == SUBJECT_LOCK_NAME)
			id_set_add(kept, CAPTURE_STRING, subject->what);
	}
	free(coverage->sites);
	coverage->sites = NULL;
	coverage->sites_capacity = 0;
}
