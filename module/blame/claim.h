/* SPDX-License-Identifier: GPL-2.0-only */
/* What a wait keeps for its blame. */
#ifndef KONTEND_BLAME_CLAIM_H
#define KONTEND_BLAME_CLAIM_H

#include <linux/kontend.h>

/* A ledger tells this many holders apart. */
#define KONTEND_LEDGER_ENTRIES 6

/* A thread that kept a lock, in one piece of code and one state. The ids are a blame's. */
struct kontend_holder {
	struct kontend_task task;
	u64 stack_id;
	u64 cause_id; /* the wait's id if it waited, the cgroup's if it was throttled; or 0 */
	u8 state;
};

/* One hold of a lock, as far as it was seen. */
struct kontend_hold {
	u64 ticks; /* 0 if nothing is known of its start */
	bool is_exact; /* else it began earlier */
};

/* A sleeping wait's place in its lock's ledger. Times are in ticks. */
struct kontend_claim {
	struct kontend_ledger *ledger; /* NULL unless it is in one */
	u64 generation; /* of the ledgers, which a wait can outlive */
	u64 identity;
	u64 kin; /* see turns.h */
	u64 joined; /* 0 if it has only spun, for a lock that is not watched */
	bool spins; /* it has joined the lock's spinners, and not its sleepers */
	u64 earlier; /* how much of the hold that it arrived in had passed */
	u32 releases; /* the ledger's count when it joined */
	u32 woken; /* that count when it was last woken. Its waker writes this. */
	u64 ticks[KONTEND_LEDGER_ENTRIES]; /* each entry's sum when it joined */
};

#endif
