/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A wait that is followed from one period's list of waiters to the next. Times are its node's. */
#ifndef STAGES_OPEN_WAIT_H
#define STAGES_OPEN_WAIT_H

#include "capture/stream.h"
#include "util/intern.h"

/* No two waits that are open at once have the same key. */
struct open_wait_key {
	uint32_t tid;
	uint32_t type;
	uint64_t id; /* tells apart those with no thread */
};

struct open_wait {
	struct open_wait_key key;
	uint32_t site; /* that its time is charged to; 0 if the dictionary has been reset */
	uint32_t cpu;
	uint64_t wait_id;
	int64_t start_ns;
	int64_t seen_ns; /* when it was last listed */
	int64_t charged_from_ns; /* its site has the time between these */
	int64_t charged_to_ns;
	bool start_is_unknown; /* @start_ns is that of the period which first listed it */
	bool is_from_module;
	bool is_untimed; /* no row will count it */
	bool is_older; /* than the measurement, so the module may never report its end */
	bool is_listed; /* again, in the period at hand */
	bool is_settled; /* a row counts it */
	bool may_be_counted; /* by a row of the period that last listed it */
	bool is_overdue; /* it has not been listed for a period, and no row has counted it */
};

/* The wait that @waiter shows, with nothing charged. @period lists it. */
struct open_wait open_wait_of(const struct capture *capture, const struct capture_waiter *waiter,
			      const struct capture_period *period);
/* The entry of @table that is an earlier sight of @wait, or NULL. */
struct open_wait *open_wait_find(const struct intern *table, const struct open_wait *wait);
/* Copy @wait into @table, over any other with its key. */
struct open_wait *open_wait_add(struct intern *table, const struct open_wait *wait);

/* Add the sites of @table's waits to @kept. */
void open_waits_keep_ids(const struct intern *table, struct id_set *kept);

#endif
