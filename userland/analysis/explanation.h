/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The answer, as data: which locks matter, who waited for each and where, who kept it and why.
 * formats/explanation.h puts it into words.
 *
 * Each time here is a part of the explained lock's waiting, also far down a chain.
 */
#ifndef ANALYSIS_EXPLANATION_H
#define ANALYSIS_EXPLANATION_H

#include "analysis/shares.h"
#include "analysis/summary.h"
#include "util/units.h"

/* A lock is explained if it has one part in this many of the waiting. */
#define EXPLAINED_PARTS 5
/* Waiting is small below this part of the measured time, unless one wait is long. */
#define SMALL_PARTS 100
#define LONG_WAIT_NS (10 * NS_PER_MS)

/* Who kept one lock, in what code and why. */
struct cause {
	uint32_t site; /* the heaviest of the waits, which has the lock */
	uint32_t object_site; /* has the lock's object, if all the waits have one and the same */
	uint64_t wait_ns; /* whoever the holder was */
	struct party holders;
	struct code code;
	struct heaviest interval; /* that they were in */
	bool is_each_other; /* the holders are also those who waited behind them */
	uint32_t state_site; /* has their main holder_state, and throttled_by; 0 if unknown */
	uint64_t state_ns;
	uint64_t longest_hold_ns; /* of these holders in this code; 0 if unknown */
	bool hold_is_lower_bound;
};

enum unknown_reason {
	UNKNOWN_UNSEEN, /* no thread was seen to let go */
	UNKNOWN_READERS,
	UNKNOWN_FOLDED,
	UNKNOWN_OLD_CAPTURE,
	UNKNOWN_UNWATCHED, /* a spinning lock, whose releases were not being watched */
	UNKNOWN_OWN_RECORDS, /* an application recorded the wait itself */
	UNKNOWN_NOBODY, /* the waiter had been woken, and waited for a CPU */
	NR_UNKNOWN_REASONS,
};

/* The locks of one name, whether they were wanted for reading or for writing. */
struct explained_lock {
	uint32_t site; /* the heaviest */
	uint64_t wait_ns;
	struct heaviest instance;
	struct heaviest object;
	struct heaviest machine;

	struct party waiters;
	uint64_t interrupt_ns;
	uint64_t nameless_ns; /* of threads that the rows do not name */
	struct code code;

	/* The main holders, then those whom they waited for in turn. The last is the root. */
	struct cause chain[CAPTURE_MAX_CHAIN];
	size_t chain_length; /* at least 1, though it may have no holders */
	struct cause others; /* the main holders of the rest */
	uint64_t first_owner_ns; /* behind holders that are known only from the start of each wait */
	uint64_t unknown_ns;
	enum unknown_reason unknown_reason; /* the main one */
	uint64_t unknown_reason_ns;

	size_t nr_open;
	const struct capture_waiter *longest_open; /* the summary's, or NULL */
	bool is_in_cycle; /* of open waits, each behind the next one's thread */
};

enum verdict {
	VERDICT_NONE, /* no waits: see headline_verdict() */
	VERDICT_SLEEPS, /* only sleeps on no lock */
	VERDICT_SMALL, /* too small to matter, and no lock is explained */
	VERDICT_SMALL_SEEN, /* likewise small, but some waits were filtered, dropped or hidden */
	VERDICT_SPREAD, /* no lock has enough of it */
	VERDICT_LOCKS,
};

struct explanation {
	const struct summary *summary;
	enum verdict verdict;
	uint64_t wait_ns; /* for locks, with the dropped waits */
	uint64_t longest_ns; /* of one wait, ended or not */
	struct heaviest largest; /* among the locks */
	/* Largest first. */
	struct explained_lock locks[EXPLAINED_PARTS];
	size_t nr_locks;
};

/* The results hold nothing to free, and last until @summary changes. */
void explain(struct explanation *explanation, const struct summary *summary);
/* Explain the lock of @site, however small its share. */
void explain_lock(struct explained_lock *lock, const struct summary *summary, uint32_t site);

/* Release 0.2, and an application that times its own waits, note the holder as a wait begins. */
bool holder_is_from_start(const struct capture *capture, const struct capture_site *site);

#endif
