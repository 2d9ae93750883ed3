/* SPDX-License-Identifier: GPL-2.0-only */
/* Log on change: what the rings have been told of one subject, and telling them the rest. */
#ifndef KONTEND_SAMPLER_SERIES_H
#define KONTEND_SAMPLER_SERIES_H

#include "sampler/catalog.h"

struct kontend_sampler;

/* A series starts zeroed, except for @values. It changes only when a record has been delivered. */
struct kontend_series {
	s64 *values;
	u64 known; /* the counters in @values; none before the first record and after closing */
	u64 unwritten; /* those whose sample at @read_ns was not written */
	u64 read_ns;
	/* The time and the ring position at which all the counters were last written. */
	u64 full_ns;
	u64 full_position;
	unsigned int full_cpu;
};

/* One subject's counters, just read. */
struct kontend_reading {
	const struct kontend_task *task; /* or NULL */
	u64 mask;
	u32 id;
	u8 scope;
	bool closing;
	const s64 *values;
};

void kontend_series_log(struct kontend_sampler *sampler, struct kontend_series *series,
			const struct kontend_reading *reading);
bool kontend_series_share_rings(const struct kontend_config *config);
bool kontend_series_should_wait(struct kontend_sampler *sampler);

#endif
