/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sink that holds one period back, so that a stage can change it. Its memory is used again. */
#ifndef STAGES_HELD_PERIOD_H
#define STAGES_HELD_PERIOD_H

#include "capture/row_table.h"

struct held_period {
	struct capture_sink sink; /* takes the period, its rows, timers, waiters and holds */
	struct capture_period period;
	struct capture_row *rows;
	size_t nr_rows;
	struct capture_waiter *waiters;
	size_t nr_waiters;
	size_t nr_timers;
	struct row_table holds;

	/* private: */
	struct capture_timer *timers; /* with their own buckets */
	uint64_t *buckets; /* of all rows, in their order */
	size_t nr_buckets;
	size_t rows_capacity;
	size_t waiters_capacity;
	size_t timers_capacity;
	size_t buckets_capacity;
};

void held_period_init(struct held_period *held, struct capture_sink *next);
void held_period_destroy(struct held_period *held);

/* Forget the timers and the holds, which cannot be cut by time. */
void held_period_drop_whole(struct held_period *held);
/* Forget all but the period itself. */
void held_period_clear(struct held_period *held);
/* Emit all that it holds to the next sink, and forget it. */
int held_period_emit(struct held_period *held);

void held_period_keep_ids(const struct held_period *held, struct id_set *kept);

#endif
