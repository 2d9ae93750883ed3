// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/explanation.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/wait_graph.h"
#include "util/alloc.h"

static const struct capture_site *site_of(const struct capture *capture, const struct share *share)
{
	return capture_site(capture, share->site);
}

/* "rwsem:R" and "rwsem:W" are one kind of lock. */
static unsigned int first_mode(unsigned int type)
{
	const char *name = lock_type_name(type);

	return strstr(name, ":W") ? type - 1 : type;
}

static struct trait lock_trait(const struct capture *capture, const struct share *share)
{
	const struct capture_site *site = site_of(capture, share);
	const struct capture_lock *lock = capture_lock(capture, site->lock);

	if (!share->site || site->type == KONTEND_LOCK_SLEEP)
		return (struct trait){ 0 };
	return (struct trait){ lock->name + 1ULL,
			       { first_mode(site->type), lock->named_by == NAMED_BY_CALLER } };
}

static struct trait instance_trait(const struct capture *capture, const struct share *share)
{
	const struct capture_lock *lock = capture_lock(capture, site_of(capture, share)->lock);

	return (struct trait){ lock->address,
			       { machine_trait(capture, share).id,
				 (uint64_t)lock->pid << 32 | lock->memory } };
}

static struct trait object_trait(const struct capture *capture, const struct share *share)
{
	const struct capture_lock *lock = capture_lock(capture, site_of(capture, share)->lock);

	/* A file lock is called after its file already. */
	return (struct trait){ .id = lock->object == lock->name ? 0 : lock->object };
}

static struct trait task_trait(const struct capture *capture, const struct share *share)
{
	return (struct trait){ .id = !!share->task };
}

static struct trait state_trait(const struct capture *capture, const struct share *share)
{
	const struct capture_site *site = site_of(capture, share);

	return (struct trait){ site->holder_state >= KONTEND_HOLDER_RUNNING ? site->holder_state :
									      0,
			       { site->throttled_by } };
}

static struct trait interval_trait(const struct capture *capture, const struct share *share)
{
	uint32_t interval = site_of(capture, share)->holder_interval;

	return (struct trait){ .id = interval == CAPTURE_INTERVAL_UNKNOWN ? 0 : interval };
}

bool holder_is_from_start(const struct capture *capture, const struct capture_site *site)
{
	return !site->holder_stack &&
	       (!capture_node(capture, site->node)->types || !site_is_from_module(site));
}

static struct trait first_owner_trait(const struct capture *capture, const struct share *share)
{
	const struct capture_site *site = site_of(capture, share);

	return (struct trait){ .id = holder_is_from_start(capture, site) &&
				     site->holder_state != CAPTURE_HOLDER_INFERRED };
}

static enum unknown_reason unknown_reason(const struct capture *capture, const struct share *share)
{
	const struct capture_site *site = site_of(capture, share);

	if (site->holder_state == KONTEND_HOLDER_READERS)
		return UNKNOWN_READERS;
	if (site->holder_state == KONTEND_HOLDER_NOBODY)
		return UNKNOWN_NOBODY;
	if (!site_is_from_module(site))
		return UNKNOWN_OWN_RECORDS;
	if (!site->waiter && site->context == KONTEND_CONTEXT_TASK)
		return UNKNOWN_FOLDED;
	if (!capture_node(capture, site->node)->types)
		return UNKNOWN_OLD_CAPTURE;
	return site->type == KONTEND_LOCK_SPINLOCK ? UNKNOWN_UNWATCHED : UNKNOWN_UNSEEN;
}

static struct trait reason_trait(const struct capture *capture, const struct share *share)
{
	return (struct trait){ .id = unknown_reason(capture, share) + 1 };
}

static struct shares take_nameless(struct shares *shares)
{
	return shares_take(shares, task_trait, (struct share){ 0 });
}

static void explain_waiters(struct explained_lock *lock, struct shares shares)
{
	struct shares nameless = take_nameless(&shares);

	for (size_t i = 0; i < nameless.count; i++) {
		if (site_of(shares.capture, &nameless.items[i])->context == KONTEND_CONTEXT_TASK)
			lock->nameless_ns += nameless.items[i].ns;
		else
			lock->interrupt_ns += nameless.items[i].ns;
	}
	shares_take_party(&shares, &lock->waiters);
	if (lock->waiters.ns < lock->wait_ns / EXPLAINED_PARTS)
		lock->waiters = (struct party){ 0 };
}

static void turn_to_holders(struct shares shares)
{
	for (struct share *share = shares.items; share < shares.items + shares.count; share++) {
		const struct capture_site *site = site_of(shares.capture, share);

		share->task = site->holder;
		share->stack = site->holder_stack;
	}
}

/* Was nearly all of the time lost by threads that are among its holders too? */
static bool is_each_other(struct shares shares)
{
	struct intern holders = { 0 };
	uint64_t ns = 0, known_ns = 0;

	for (size_t i = 0; i < shares.count; i++) {
		struct trait holder = thread_trait(shares.capture, &shares.items[i]);

		intern_add(&holders, &holder, sizeof(holder));
	}
	for (size_t i = 0; i < shares.count; i++) {
		struct share share = shares.items[i];
		struct trait waiter;

		share.task = site_of(shares.capture, &share)->waiter;
		waiter = thread_trait(shares.capture, &share);
		if (!waiter.id)
			continue;
		known_ns += share.ns;
		if (intern_find(&holders, &waiter, sizeof(waiter)))
			ns += share.ns;
	}
	intern_clear(&holders);
	return known_ns > shares_ns(shares) / 2 && ns > known_ns / 10 * 9;
}

static bool is_same_lock(const struct capture *capture, uint32_t site, uint32_t other)
{
	return traits_are_same(lock_trait(capture, &(struct share){ .site = site }),
			       lock_trait(capture, &(struct share){ .site = other }));
}

/* A hold that names no thread may be theirs, so a longer one makes the result a lower bound. */
static void find_longest_hold(struct cause *cause, const struct summary *summary,
			      struct shares theirs)
{
	const struct capture *capture = summary->capture;
	struct intern pairs = { 0 };
	uint64_t doubtful_ns = 0;

	for (const struct share *share = theirs.items; share < theirs.items + theirs.count;
	     share++) {
		const struct trait pair[] = { instance_trait(capture, share),
					      thread_trait(capture, share) };

		intern_add(&pairs, pair, sizeof(pair));
	}
	for (uint32_t i = 0; i < row_table_count(&summary->holds); i++) {
		const struct capture_row *row = row_table_row(&summary->holds, i);
		const struct capture_site *site = capture_site(capture, row->site);
		const struct share hold = { row->site, site->holder, site->holder_stack, 0 };
		const struct trait pair[] = { instance_trait(capture, &hold),
					      thread_trait(capture, &hold) };

		if (site->lock && !is_same_lock(capture, row->site, cause->site))
			continue;
		if (intern_find(&pairs, pair, sizeof(pair)) &&
		    code_has_share(capture, &cause->code, &hold)) {
			cause->longest_hold_ns = MAX(cause->longest_hold_ns, row->stats.max_ns);
			cause->hold_is_lower_bound |= row->stats.lower_bounds > 0;
		} else if (!pair[0].id || !pair[1].id) {
			doubtful_ns = MAX(doubtful_ns, row->stats.max_ns);
		}
	}
	/* A hold that goes on is in no row. */
	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		if (is_same_lock(capture, summary->unfinished[i].site, cause->site))
			doubtful_ns = MAX(doubtful_ns, summary->unfinished[i].elapsed_ns);
	}
	cause->hold_is_lower_bound |= cause->longest_hold_ns &&
				      doubtful_ns > cause->longest_hold_ns;
	intern_clear(&pairs);
}

/* Take the main holders out of @shares, which all have one. Returns those in their main state. */
static struct shares explain_cause(struct cause *cause, const struct summary *summary,
				   struct shares *shares)
{
	struct shares theirs = shares_take_party(shares, &cause->holders);
	struct heaviest state = shares_heaviest(theirs, state_trait);

	cause->code = shares_code(theirs);
	cause->interval = shares_heaviest(theirs, interval_trait);
	cause->is_each_other = cause->holders.kind > PARTY_THREAD && is_each_other(theirs);
	find_longest_hold(cause, summary, theirs);
	cause->state_site = state.share.site;
	cause->state_ns = state.ns;
	return shares_take(&theirs, state_trait, state.share);
}

/* Each link is the lock that the holders of the one before mostly waited for. */
static void follow_chain(struct explained_lock *lock, const struct summary *summary,
			 struct shares shares)
{
	for (; lock->chain_length < ARRAY_SIZE(lock->chain); lock->chain_length++) {
		struct cause *cause = &lock->chain[lock->chain_length];
		struct heaviest next;

		for (size_t i = 0; i < shares.count; i++)
			shares.items[i].site =
				site_of(shares.capture, &shares.items[i])->holder_wait;
		next = shares_heaviest(shares, lock_trait);
		if (!next.nr_values || next.ns < cause[-1].holders.ns / EXPLAINED_PARTS)
			break;
		shares = shares_take(&shares, lock_trait, next.share);
		cause->site = next.share.site;
		cause->wait_ns = next.ns;
		if (shares_heaviest(shares, object_trait).ns == next.ns)
			cause->object_site = cause->site;
		turn_to_holders(shares);
		take_nameless(&shares);
		shares = explain_cause(cause, summary, &shares);
	}
}

static void explain_holders(struct explained_lock *lock, const struct summary *summary,
			    struct shares shares)
{
	struct shares unknown, onward;
	struct heaviest reason;

	turn_to_holders(shares);
	unknown = take_nameless(&shares);
	reason = shares_heaviest(unknown, reason_trait);
	lock->first_owner_ns = shares_heaviest(shares, first_owner_trait).ns;
	lock->unknown_ns = shares_ns(unknown);
	lock->unknown_reason = unknown_reason(shares.capture, &reason.share);
	lock->unknown_reason_ns = reason.ns;
	if (summary->has_merged_holders) {
		lock->unknown_reason = UNKNOWN_FOLDED;
		lock->unknown_reason_ns = lock->unknown_ns;
	}

	lock->others = (struct cause){ .site = lock->site, .wait_ns = lock->wait_ns };
	if (lock->object.ns == lock->wait_ns)
		lock->others.object_site = lock->object.share.site;
	lock->chain[lock->chain_length++] = lock->others;
	onward = explain_cause(&lock->chain[0], summary, &shares);
	explain_cause(&lock->others, summary, &shares);
	follow_chain(lock, summary, onward);
}

static uint32_t unknown_count(uint32_t pid)
{
	return 0;
}

/* Threads' ids mean nothing across machines, so each machine has a graph of its own. */
static bool is_in_cycle(const struct summary *summary, uint32_t site)
{
	const struct capture *capture = summary->capture;
	struct wait_graph graph;
	bool is = false;

	wait_graph_init(&graph, capture, unknown_count);
	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		const struct capture_waiter *waiter = &summary->unfinished[i];

		if (waiter->elapsed_ns >= LONG_WAIT_NS &&
		    capture_site(capture, waiter->site)->node == capture_site(capture, site)->node)
			sink_waiter(&graph.sink, waiter);
	}
	wait_graph_link(&graph);
	for (size_t i = 0; i < graph.count; i++)
		is |= graph.nodes[i].cycle &&
		      is_same_lock(capture, graph.nodes[i].waiter.site, site);
	wait_graph_destroy(&graph);
	return is;
}

/* The sites of @shares, which are those of one lock, are used up. */
static void explain_shares(struct explained_lock *lock, const struct summary *summary,
			   struct shares shares, struct share heaviest)
{
	*lock = (struct explained_lock){
		.site = heaviest.site,
		.wait_ns = shares_ns(shares),
		.instance = shares_heaviest(shares, instance_trait),
		.object = shares_heaviest(shares, object_trait),
		.machine = shares_heaviest(shares, machine_trait),
	};
	lock->code = shares_code(shares);
	explain_waiters(lock, shares);
	explain_holders(lock, summary, shares);

	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		const struct capture_waiter *waiter = &summary->unfinished[i];

		if (is_same_lock(shares.capture, waiter->site, lock->site) && !lock->nr_open++)
			lock->longest_open = waiter;
	}
	lock->is_in_cycle = lock->nr_open && is_in_cycle(summary, lock->longest_open->site);
}

/* The waiters' side of the rows that are of locks. The caller frees the items. */
static struct shares shares_of(const struct summary *summary)
{
	const struct row_table *rows = summary_finest_rows(summary);
	struct shares shares = { summary->capture,
				 xcalloc(row_table_count(rows), sizeof(struct share)), 0 };

	for (uint32_t i = 0; i < row_table_count(rows); i++) {
		const struct capture_row *row = row_table_row(rows, i);
		const struct capture_site *site = capture_site(summary->capture, row->site);
		bool is_task = site->context == KONTEND_CONTEXT_TASK;

		if (row->stats.wait_ns && site->type != KONTEND_LOCK_SLEEP)
			shares.items[shares.count++] =
				(struct share){ row->site, is_task ? site->waiter : 0, site->stack,
						row->stats.wait_ns };
	}
	return shares;
}

void explain_lock(struct explained_lock *lock, const struct summary *summary, uint32_t site)
{
	struct shares all = shares_of(summary), rest = all;
	struct share like = { .site = site };

	explain_shares(lock, summary, shares_take(&rest, lock_trait, like), like);
	free(all.items);
}

/* A row with no count has the time of waits that ended later, or never. */
static uint64_t longest_wait(const struct summary *summary)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < summary_nr_rows(summary); i++) {
		const struct capture_row *row = summary_row(summary, i);

		if (capture_site(summary->capture, row->site)->type != KONTEND_LOCK_SLEEP)
			ns = MAX(ns, row->stats.count ? row->stats.max_ns : row->stats.wait_ns);
	}
	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		const struct capture_waiter *waiter = &summary->unfinished[i];

		if (capture_site(summary->capture, waiter->site)->type != KONTEND_LOCK_SLEEP)
			ns = MAX(ns, waiter->elapsed_ns);
	}
	return ns;
}

static bool has_seen_all(const struct summary *summary)
{
	return !summary->is_filtered && !summary->blind && !summary->hidden && !summary->missed &&
	       !summary->dropped.count && !summary->undecided.count && !summary->undivided_ns &&
	       !(summary->unmeasured_types & KONTEND_DEFAULT_TYPES);
}

static enum verdict judge(const struct explanation *explanation)
{
	const struct summary *summary = explanation->summary;

	if (!explanation->wait_ns)
		return summary->totals.wait_ns ? VERDICT_SLEEPS : VERDICT_NONE;
	if (explanation->wait_ns < summary->duration_ns / SMALL_PARTS &&
	    explanation->longest_ns < LONG_WAIT_NS)
		return has_seen_all(summary) ? VERDICT_SMALL : VERDICT_SMALL_SEEN;
	return VERDICT_LOCKS;
}

void explain(struct explanation *explanation, const struct summary *summary)
{
	struct shares all = shares_of(summary), rest = all;
	struct heaviest next = shares_heaviest(all, lock_trait);

	*explanation = (struct explanation){
		.summary = summary,
		.wait_ns = summary->totals.wait_ns - summary_sleep_ns(summary),
		.longest_ns = longest_wait(summary),
		.largest = next,
	};
	explanation->verdict = judge(explanation);
	while (explanation->verdict > VERDICT_SMALL && explanation->nr_locks < EXPLAINED_PARTS &&
	       next.ns && next.ns >= explanation->wait_ns / EXPLAINED_PARTS) {
		explain_shares(&explanation->locks[explanation->nr_locks++], summary,
			       shares_take(&rest, lock_trait, next.share), next.share);
		next = shares_heaviest(rest, lock_trait);
	}
	if (explanation->verdict == VERDICT_LOCKS && !explanation->nr_locks)
		explanation->verdict = VERDICT_SPREAD;
	free(all.items);
}
