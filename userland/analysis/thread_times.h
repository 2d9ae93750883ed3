/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the threads' time went: the scheduler's accounts, brought in line with the rows. */
#ifndef ANALYSIS_THREAD_TIMES_H
#define ANALYSIS_THREAD_TIMES_H

#include "analysis/summary.h"

enum thread_part {
	PART_RUNNING,
	PART_CPU_WAIT,
	PART_LOCKS,
	PART_IO,
	PART_OTHER,
	NR_THREAD_PARTS,
};

struct thread_times {
	uint64_t ns[NR_THREAD_PARTS];
	uint64_t total_ns; /* their sum */
};

/* Returns false unless the summary has the times of just those threads whose waits it has. */
bool thread_times_of(const struct summary *summary, struct thread_times *times);

#endif
