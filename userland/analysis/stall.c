// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A wait is known to be the longest only when it ends, so the marks that it may need are kept until
 * then. When they fill their room, those go that would be narrowest in any picture that can still
 * include them: a mark that is an hour old can only be part of a stall that lasts an hour.
 */
#include "analysis/stall.h"

#include <stdlib.h>
#include <sys/param.h>

#include "stages/open_wait.h"
#include "util/alloc.h"

#define MAX_KEPT 65536
/* Of each kind: the waits for the stall's lock, its holders' waits, and the looks at them. */
#define MAX_SHOWN 1000
/* The picture goes on for one part in this many on each side of the stall. */
#define MARGIN 8
/* With no blame to go by, a chain follows a holder that waited for one part in this many. */
#define NOTABLE 10
#define NR_RANKS 64

struct stall_finder {
	struct capture_sink sink;
	const struct capture *capture;
	struct stall stall;

	struct stall_mark *kept;
	size_t nr_kept;
	uint64_t nr_events;
	unsigned int forgotten_rank; /* the lowest that a forgotten wait had */
	uint64_t longest_forgotten_ns;

	struct capture_period period;
	uint64_t nr_periods;
	struct intern open; /* struct open_wait: those of the last list */
	struct intern listed; /* the same, of the period at hand */
	struct intern looks; /* those of the period at hand */
};

static struct stall_finder *finder_of(struct capture_sink *sink)
{
	return container_of(sink, struct stall_finder, sink);
}

static uint64_t time_between(uint64_t from_ns, uint64_t to_ns)
{
	return to_ns > from_ns ? to_ns - from_ns : 0;
}

static uint64_t length_of(const struct stall_mark *mark)
{
	return mark->to_ns - mark->from_ns;
}

static uint64_t overlap_of(const struct stall_mark *a, const struct stall_mark *b)
{
	return time_between(MAX(a->from_ns, b->from_ns), MIN(a->to_ns, b->to_ns));
}

static bool is_same_mark(const struct stall_mark *a, const struct stall_mark *b)
{
	return a->site == b->site && a->kind == b->kind && a->to_ns == b->to_ns;
}

static uint32_t machine_of(const struct capture *capture, uint32_t site)
{
	return capture_node(capture, capture_site(capture, site)->node)->name;
}

static uint32_t waiter_tid(const struct capture *capture, uint32_t site)
{
	return capture_task(capture, capture_site(capture, site)->waiter)->tid;
}

static uint32_t holder_tid(const struct capture *capture, uint32_t site)
{
	return capture_task(capture, capture_site(capture, site)->holder)->tid;
}

bool sites_share_lock(const struct capture *capture, uint32_t left, uint32_t right)
{
	const struct capture_lock *a = capture_lock(capture, capture_site(capture, left)->lock);
	const struct capture_lock *b = capture_lock(capture, capture_site(capture, right)->lock);

	return a == b || (a->address && a->address == b->address && a->pid == b->pid &&
			  a->memory == b->memory);
}

/* Each step up halves the part of a picture that @mark can fill. */
static unsigned int rank_of(const struct stall_mark *mark, const struct stall_mark *worst,
			    uint64_t now_ns)
{
	uint64_t scale_ns = length_of(worst), margin_ns = scale_ns / MARGIN;

	if (mark->to_ns + margin_ns < worst->from_ns || mark->from_ns > worst->to_ns + margin_ns)
		scale_ns = MAX(scale_ns, MAX(now_ns, mark->to_ns) - MIN(now_ns, mark->to_ns));
	return 63 - __builtin_clzll(scale_ns / (length_of(mark) ?: 1) | 1);
}

/* Forget half of the marks. */
static void make_room(struct stall_finder *finder, uint64_t now_ns)
{
	size_t counts[NR_RANKS] = { 0 }, room = MAX_KEPT / 2, nr_kept = 0;
	uint8_t *ranks = xcalloc(MAX_KEPT, sizeof(*ranks));
	unsigned int last = 0;

	for (size_t i = 0; i < MAX_KEPT; i++) {
		ranks[i] = rank_of(&finder->kept[i], &finder->stall.worst, now_ns);
		counts[ranks[i]]++;
	}
	while (counts[last] <= room)
		room -= counts[last++];
	for (size_t i = 0; i < MAX_KEPT; i++) {
		const struct stall_mark *mark = &finder->kept[i];

		if (ranks[i] < last || (ranks[i] == last && room)) {
			room -= ranks[i] == last;
			finder->kept[nr_kept++] = *mark;
		} else if (mark->kind != MARK_LOOK) {
			finder->forgotten_rank = MIN(finder->forgotten_rank, ranks[i]);
			finder->longest_forgotten_ns =
				MAX(finder->longest_forgotten_ns, length_of(mark));
		}
	}
	finder->nr_kept = nr_kept;
	free(ranks);
}

/* @mark lacks its times. It lasted @ns until @time_ns on its node's clock. */
static void keep(struct stall_finder *finder, struct stall_mark mark, uint64_t time_ns, uint64_t ns)
{
	const struct capture_site *site = capture_site(finder->capture, mark.site);

	if (site->type == KONTEND_LOCK_SLEEP)
		return;
	mark.to_ns = time_ns + capture_node(finder->capture, site->node)->wall_offset_ns;
	mark.from_ns = time_between(ns, mark.to_ns);
	if (mark.kind != MARK_LOOK && length_of(&mark) > length_of(&finder->stall.worst))
		finder->stall.worst = mark;
	if (finder->nr_kept == MAX_KEPT)
		make_room(finder, mark.to_ns);
	finder->kept[finder->nr_kept++] = mark;
}

static int take_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	finder_of(sink)->nr_events++;
	keep(finder_of(sink), (struct stall_mark){ .site = wait->site, .kind = MARK_EVENT },
	     wait->time_ns, wait->wait_ns + wait->nested_ns);
	return sink_wait(sink->next, wait);
}

/* Keep the waits of the last list that have not been listed again. */
static void keep_unlisted(struct stall_finder *finder, enum stall_mark_kind kind)
{
	for (uint32_t i = 0; i < finder->open.count; i++) {
		const struct open_wait *wait = intern_value(&finder->open, i);
		const struct stall_mark mark = { .site = wait->site,
						 .kind = kind,
						 .start_is_unknown = wait->start_is_unknown };

		if (!wait->is_listed && wait->seen_ns > wait->start_ns)
			keep(finder, mark, wait->seen_ns, (uint64_t)wait->seen_ns - wait->start_ns);
	}
	intern_clear(&finder->open);
}

static int take_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct stall_finder *finder = finder_of(sink);

	if (period->node != finder->period.node)
		keep_unlisted(finder, MARK_OPEN);
	finder->period = *period;
	finder->nr_periods++;
	return sink_period(sink->next, period);
}

/*
 * A look's length only decides how long it is kept. Every second one stands for two periods, every
 * fourth for four, and so those of a long stall thin out evenly.
 */
static void keep_look(struct stall_finder *finder, const struct capture_waiter *waiter)
{
	const struct capture_site *site = capture_site(finder->capture, waiter->site);
	const uint32_t look[] = { site->lock, site->holder, site->holder_state };
	uint64_t period_ns = time_between(finder->period.start_ns, finder->period.end_ns);
	bool added;

	if (waiter->flags & WAITER_IS_REWOUND)
		return;
	intern_get(&finder->looks, look, sizeof(look), &added);
	if (added && (site->holder || site->holder_state))
		keep(finder, (struct stall_mark){ .site = waiter->site, .kind = MARK_LOOK },
		     waiter->time_ns, period_ns * (finder->nr_periods & -finder->nr_periods));
}

static int take_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct stall_finder *finder = finder_of(sink);
	struct open_wait wait = open_wait_of(finder->capture, waiter, &finder->period);
	struct open_wait *known = open_wait_find(&finder->open, &wait);

	if (known) {
		known->is_listed = true;
		if (wait.start_is_unknown)
			wait.start_ns = known->start_ns;
	}
	open_wait_add(&finder->listed, &wait);
	keep_look(finder, waiter);
	return sink_waiter(sink->next, waiter);
}

static int end_period(struct capture_sink *sink)
{
	struct stall_finder *finder = finder_of(sink);

	/* A period of no length only adds to the list before it. */
	for (uint32_t i = 0;
	     finder->period.start_ns == finder->period.end_ns && i < finder->open.count; i++) {
		struct open_wait *wait = intern_value(&finder->open, i);

		if (!intern_find(&finder->listed, &wait->key, sizeof(wait->key))) {
			open_wait_add(&finder->listed, wait);
			wait->is_listed = true;
		}
	}
	keep_unlisted(finder, MARK_SEEN);
	finder->open = finder->listed;
	finder->listed = (struct intern){ 0 };
	intern_clear(&finder->looks);
	return sink_period_end(sink->next);
}

static void keep_ids(struct capture_sink *sink, struct id_set *kept)
{
	const struct stall_finder *finder = finder_of(sink);

	id_set_add(kept, CAPTURE_SITE, finder->stall.worst.site);
	for (size_t i = 0; i < finder->nr_kept; i++)
		id_set_add(kept, CAPTURE_SITE, finder->kept[i].site);
	open_waits_keep_ids(&finder->open, kept);
	sink_keep_ids(sink->next, kept);
}

struct stall_finder *stall_finder_new(const struct capture *capture)
{
	struct stall_finder *finder = xcalloc(1, sizeof(*finder));

	finder->sink = (struct capture_sink){
		.wait = take_wait,
		.period = take_period,
		.waiter = take_waiter,
		.period_end = end_period,
		.keep_ids = keep_ids,
	};
	finder->capture = capture;
	finder->kept = xcalloc(MAX_KEPT, sizeof(*finder->kept));
	finder->forgotten_rank = NR_RANKS - 1;
	return finder;
}

void stall_finder_free(struct stall_finder *finder)
{
	if (!finder)
		return;
	intern_clear(&finder->open);
	intern_clear(&finder->listed);
	intern_clear(&finder->looks);
	free(finder->stall.marks);
	free(finder->kept);
	free(finder);
}

struct capture_sink *stall_finder_sink(struct stall_finder *finder)
{
	return &finder->sink;
}

/* A thread has one wait of a type at a time. Looks come after all waits. */
static uint64_t track_of(const struct capture *capture, const struct stall_mark *mark)
{
	if (mark->kind == MARK_LOOK)
		return UINT64_MAX;
	return (uint64_t)waiter_tid(capture, mark->site) << 8 |
	       capture_site(capture, mark->site)->type;
}

static int by_track(const void *left, const void *right, void *finder)
{
	const struct capture *capture = ((struct stall_finder *)finder)->capture;
	const struct stall_mark *a = left, *b = right;

	if (track_of(capture, a) != track_of(capture, b))
		return track_of(capture, a) < track_of(capture, b) ? -1 : 1;
	return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

/* Is @sight a listing of the wait that @fuller knows more of? */
static bool is_sight_of(const struct capture *capture, const struct stall_mark *sight,
			const struct stall_mark *fuller)
{
	return (sight->kind == MARK_SEEN || sight->kind == MARK_OPEN) &&
	       (fuller->kind == MARK_EVENT || fuller->to_ns >= sight->to_ns) &&
	       track_of(capture, sight) == track_of(capture, fuller) &&
	       overlap_of(sight, fuller) > length_of(sight) / 2;
}

/* Keep only the marks of the stall's machine and time, and each wait once. */
static void narrow(struct stall_finder *finder)
{
	const struct capture *capture = finder->capture;
	struct stall_mark *marks = finder->kept;
	struct stall *stall = &finder->stall;
	size_t count = 0;

	for (size_t i = 0; i < finder->nr_kept; i++) {
		if (marks[i].kind == MARK_LOOK)
			marks[i].from_ns = marks[i].to_ns;
		if (machine_of(capture, marks[i].site) == machine_of(capture, stall->worst.site) &&
		    marks[i].to_ns >= stall->from_ns && marks[i].from_ns <= stall->to_ns)
			marks[count++] = marks[i];
	}
	qsort_r(marks, count, sizeof(*marks), by_track, finder);
	finder->nr_kept = 0;
	for (size_t i = 0; i < count; i++) {
		size_t last = finder->nr_kept - 1;

		if (is_sight_of(capture, &stall->worst, &marks[i]))
			stall->worst = marks[i];
		if (i && is_sight_of(capture, &marks[last], &marks[i]))
			marks[last] = marks[i];
		else if (!i || !is_sight_of(capture, &marks[i], &marks[last]))
			marks[finder->nr_kept++] = marks[i];
	}
}

/* What the holder of @site waited at during the stall, or 0. */
static uint32_t next_in_chain(const struct stall_finder *finder, uint32_t site)
{
	const struct capture_site *entry = capture_site(finder->capture, site);
	const struct stall_mark *worst = &finder->stall.worst;
	uint32_t tid = holder_tid(finder->capture, site), next = 0;
	uint64_t longest_ns = length_of(worst) / NOTABLE;

	if (entry->holder_wait || !tid)
		return entry->holder_wait;
	for (size_t i = 0; i < finder->nr_kept; i++) {
		const struct stall_mark *mark = &finder->kept[i];

		/* A thread that waited for this very lock did not hold it then. */
		if (waiter_tid(finder->capture, mark->site) == tid &&
		    overlap_of(mark, worst) > longest_ns &&
		    !sites_share_lock(finder->capture, mark->site, site)) {
			longest_ns = overlap_of(mark, worst);
			next = mark->site;
		}
	}
	return next;
}

static bool chain_has(const struct stall_finder *finder, uint32_t tid,
		      uint32_t (*tid_of)(const struct capture *capture, uint32_t site))
{
	for (size_t i = 0; tid && i < finder->stall.chain_length; i++) {
		if (tid_of(finder->capture, finder->stall.chain[i]) == tid)
			return true;
	}
	return false;
}

static void follow_chain(struct stall_finder *finder)
{
	struct stall *stall = &finder->stall;

	for (uint32_t site = stall->worst.site; site && stall->chain_length < CAPTURE_MAX_CHAIN;
	     site = next_in_chain(finder, site)) {
		stall->chain[stall->chain_length++] = site;
		if (chain_has(finder, holder_tid(finder->capture, site), waiter_tid))
			break;
	}
}

static int longest_first(const void *left, const void *right)
{
	const struct stall_mark *a = left, *b = right;

	if (length_of(a) != length_of(b))
		return length_of(a) < length_of(b) ? 1 : -1;
	return (a->to_ns > b->to_ns) - (a->to_ns < b->to_ns);
}

enum role {
	ROLE_SAME_LOCK,
	ROLE_HOLDERS_WAIT,
	ROLE_LOOK,
	NR_ROLES,
};

/* NR_ROLES if @mark has nothing to do with the stall. */
static enum role role_of(const struct stall_finder *finder, const struct stall_mark *mark)
{
	const struct capture *capture = finder->capture;
	bool same_lock = sites_share_lock(capture, mark->site, finder->stall.worst.site);

	if (mark->kind == MARK_LOOK)
		return same_lock || chain_has(finder, holder_tid(capture, mark->site), holder_tid) ?
			       ROLE_LOOK :
			       NR_ROLES;
	if (chain_has(finder, waiter_tid(capture, mark->site), holder_tid))
		return ROLE_HOLDERS_WAIT;
	return same_lock ? ROLE_SAME_LOCK : NR_ROLES;
}

static void choose_marks(struct stall_finder *finder)
{
	size_t totals[NR_ROLES + 1] = { 0 }, counts[NR_ROLES + 1] = { 0 }, stride;
	struct stall *stall = &finder->stall;

	qsort(finder->kept, finder->nr_kept, sizeof(*finder->kept), longest_first);
	for (size_t i = 0; i < finder->nr_kept; i++)
		totals[role_of(finder, &finder->kept[i])]++;
	stride = howmany(totals[ROLE_LOOK], MAX_SHOWN) ?: 1;
	stall->marks = xcalloc(NR_ROLES, MAX_SHOWN * sizeof(*stall->marks));
	for (size_t i = 0; i < finder->nr_kept; i++) {
		const struct stall_mark *mark = &finder->kept[i];
		enum role role = role_of(finder, mark);

		if (role == NR_ROLES || is_same_mark(mark, &stall->worst))
			continue;
		if (role == ROLE_LOOK ? counts[role]++ % stride == 0 : counts[role]++ < MAX_SHOWN)
			stall->marks[stall->nr_marks++] = *mark;
		else
			stall->nr_omitted += role != ROLE_LOOK;
	}
}

static struct stall_mark longest_in_rows(const struct summary *summary)
{
	struct stall_mark longest = { .kind = MARK_ROW };

	for (size_t i = 0; i < summary_nr_rows(summary); i++) {
		const struct capture_row *row = summary_row(summary, i);

		if (row->stats.count && row->stats.max_ns > longest.to_ns &&
		    capture_site(summary->capture, row->site)->type != KONTEND_LOCK_SLEEP) {
			longest.site = row->site;
			longest.to_ns = row->stats.max_ns;
		}
	}
	return longest;
}

static void place(struct stall_finder *finder, const struct summary *summary)
{
	struct stall *stall = &finder->stall;
	uint64_t whole_ns = length_of(&stall->worst);
	uint64_t from_ns = MAX(stall->worst.from_ns, (uint64_t)summary->start_wall_ns);
	uint64_t margin_ns = time_between(from_ns, stall->worst.to_ns) / MARGIN;

	stall->from_ns = MAX(time_between(margin_ns, from_ns), (uint64_t)summary->start_wall_ns);
	stall->to_ns = MIN(stall->worst.to_ns + margin_ns, (uint64_t)summary->end_wall_ns);
	stall->to_ns = MAX(stall->to_ns, stall->worst.to_ns);
	if (stall->from_ns >= stall->to_ns)
		stall->from_ns = stall->worst.from_ns;
	stall->forgotten_ns = MIN(finder->longest_forgotten_ns,
				  (whole_ns + whole_ns / MARGIN) >> finder->forgotten_rank);
}

const struct stall *stall_finder_finish(struct stall_finder *finder, const struct summary *summary)
{
	const struct stall_mark longest = longest_in_rows(summary);
	struct stall *stall = &finder->stall;

	keep_unlisted(finder, MARK_OPEN);
	/* A wait whose moments are known tells more than one that is only a little longer. */
	if (length_of(&longest) > 2 * length_of(&stall->worst)) {
		stall->worst = longest;
		stall->to_ns = longest.to_ns;
		finder->nr_kept = 0;
	} else if (length_of(&stall->worst)) {
		place(finder, summary);
		narrow(finder);
	} else {
		return NULL;
	}
	if (length_of(&longest) > length_of(&stall->worst))
		stall->unplaced_ns = length_of(&longest);
	stall->lacks_events = summary->lost_events || finder->nr_events < summary->totals.count;
	follow_chain(finder);
	choose_marks(finder);
	return stall;
}
