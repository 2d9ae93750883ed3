/* SPDX-License-Identifier: GPL-2.0-only */
/* For tests of the watch on locks that have spinners. It arms in its own time, so they repeat. */
#ifndef SELFTESTS_SPIN_WATCH_H
#define SELFTESTS_SPIN_WATCH_H

#include "guest/situation.h"
#include "shared/lock_types.h"

#define BLAMER (BUSY_RECORDER | KONTEND_CONFIG_SLEEPS | KONTEND_CONFIG_BLAME)
#define BUDGET "/sys/module/kontend/parameters/watch_budget"
#define OBSTACLES "selftests/obstacles/kontend_obstacles"
#define WATCHED_ROUNDS 5
/* On arm64 a spinlock's unlock is inlined. */
#define WATCHABLE REQUEST(.lock = ON_X86 ? KONTEND_LOCK_SPINLOCK : KONTEND_LOCK_RWSEM_WRITE)

static inline bool unlocks_are_hooked(void)
{
	return file_has(TRACING "enabled_functions", "_raw_spin_unlock_bh") ||
	       file_has(TRACING "enabled_functions", "downgrade_write");
}

/* Is @function among the first @depth frames of the holder's stack that @blame refers to? */
static inline bool let_go_in(struct kontend *device, const struct kontend_blame *blame,
			     const char *function, int depth)
{
	struct kontend_stored stored = { .size = sizeof(stored), .id = blame->stack_id };
	const struct kontend_holder_stack_record *record = (const void *)stored.record;
	const uint64_t *frames;

	MUST(kontend_get_stored(device, &stored));
	frames = kontend_stack_frames(&record->header, &record->stack);
	for (int i = 0; i < depth && i < record->stack.nr_kernel; i++) {
		if (is_in_function(frames[i], function))
			return true;
	}
	return false;
}

/* The waits of a duel, by what was said of their holder. */
struct verdicts {
	struct kontend *device;
	const struct duel *duel;
	uint64_t right, wrong, all;
};

static inline void judge_waits(struct verdicts *verdicts, const struct kontend_key *key,
			       const struct kontend_blame *blame, uint64_t count)
{
	const struct actor *waiter = &verdicts->duel->waiter;
	/* A waiter may sleep after all, and then the stack starts where it was woken. */
	int depth = KONTEND_SPINNING_TYPES & 1U << key->type ? 2 : KONTEND_MAX_STACK_DEPTH;

	if (key->waiter.tid != waiter->tid || key->type != shown_type(waiter->request.lock) ||
	    key->lock != shown_address(waiter->request.lock, waiter->request.address))
		return;
	verdicts->all += count;
	if (!blame || !blame->stack_id)
		return;
	if (key->holder.tid == verdicts->duel->holder.tid &&
	    let_go_in(verdicts->device, blame, "hold_round", depth))
		verdicts->right += count;
	else
		verdicts->wrong += count;
}

static inline int judge_record(const struct kontend_record *record, void *verdicts)
{
	const struct kontend_wait_record *wait = (const void *)record;
	const struct kontend_row_record *row = (const void *)record;

	if (record->type == KONTEND_RECORD_ROW)
		judge_waits(verdicts, &row->key, kontend_record_blame(record, &row->stack),
			    row->count);
	else if (record->type == KONTEND_RECORD_WAIT)
		judge_waits(verdicts, &wait->key, kontend_record_blame(record, &wait->stack), 1);
	return 0;
}

/*
 * Fight duels, whose holder never has to wait, until every wait of one has that holder and its
 * stack. None may ever have another, and rows and events must agree.
 */
static inline void expect_holder_found(struct __test_metadata *_metadata, struct kontend *device,
				       struct fixture_request request)
{
	struct verdicts rows, events;
	struct duel duel;
	struct sum holds;

	request.rounds = WATCHED_ROUNDS;
	request.hold_us = 2000;
	do {
		struct kontend_read_stats stats = { .size = sizeof(stats) };
		const struct kontend_record *record;
		struct kontend_reader *reader;

		duel = fight(request);
		rows = (struct verdicts){ device, &duel };
		events = rows;
		MUST(kontend_read_stats(device, &stats, judge_record, &rows));
		MUST(kontend_reader_open(device, &reader));
		while (kontend_reader_next(reader, KONTEND_READER_DRAIN, &record) > 0)
			judge_record(record, &events);
		kontend_reader_close(reader);
		ASSERT_EQ(rows.wrong + events.wrong, 0);
		ASSERT_EQ(events.all, WATCHED_ROUNDS);
		ASSERT_LE(rows.right, events.right);
	} while (rows.right < WATCHED_ROUNDS);

	if (!(KONTEND_SPINNING_TYPES & 1U << request.lock))
		return;
	holds = SUM(device, .holds = true, .lock = duel.waiter.request.address,
		    .holder = duel.holder.tid);
	EXPECT_EQ(holds.count, WATCHED_ROUNDS);
	EXPECT_EQ(holds.failed, WATCHED_ROUNDS);
	EXPECT_GE(with_clock_error(holds.wait_ns), duel.waiter.request.sure_ns);
	EXPECT_LE(holds.wait_ns, with_clock_error(duel.waiter.request.wait_ns));
}

/* Wait for @count events with a holder's stack, whose threads' names start so. Returns the last. */
static inline struct kontend_blame await_blame(struct kontend *device, const char *waiter,
					       const char *holder, int count)
{
	const struct kontend_record *record;
	struct kontend_blame last = {};
	struct kontend_reader *reader;

	MUST(kontend_reader_open(device, &reader));
	while (count > 0) {
		MUST(kontend_reader_wait(reader, 100));
		while (count > 0 &&
		       kontend_reader_next(reader, KONTEND_READER_DRAIN, &record) > 0) {
			const struct kontend_wait_record *wait = (const void *)record;
			const struct kontend_blame *blame =
				record->type == KONTEND_RECORD_WAIT ?
					kontend_record_blame(record, &wait->stack) :
					NULL;

			if (blame && blame->stack_id &&
			    !strncmp(wait->key.waiter.comm, waiter, strlen(waiter)) &&
			    !strncmp(wait->key.holder.comm, holder, strlen(holder))) {
				last = *blame;
				count--;
			}
		}
	}
	kontend_reader_close(reader);
	return last;
}

#endif
