/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Sampled counters as a part of the live source. They have a recorder of their own, so
 * that they and the waits never take each other's room. Every failure but a sink's is
 * explained before it is returned. Except for counters_open(), NULL does nothing.
 */
#ifndef SOURCE_COUNTERS_COUNTERS_H
#define SOURCE_COUNTERS_COUNTERS_H

#include "capture/stream.h"

struct counters;
struct names;

struct tid_list {
	uint32_t count;
	uint32_t tids[KONTEND_MAX_WATCHED];
};

/* Times are 0 for the default. */
struct counters_options {
	uint64_t period_ns;
	uint64_t fast_period_ns;
	uint64_t expensive_period_ns;
	bool high_frequency;
	bool all_threads;
	bool around_command; /* counters_set_command() will follow */
	struct tid_list watched;
};

/*
 * The module must be loaded. Of @config, the filters on tasks and CPUs, the ring size
 * and KONTEND_CONFIG_OVERWRITE count.
 */
struct counters *counters_open(const struct counters_options *options,
			       const struct kontend_config *config);
void counters_close(struct counters *counters);
/* Call before counters_start(), and again whenever the dictionary is replaced. */
void counters_renew(struct counters *counters, struct capture *capture, struct names *names,
		    uint32_t node);

int counters_start(struct counters *counters);
/* The command has started as @pid, and has not been reaped. */
int counters_set_command(struct counters *counters, uint32_t pid);
/* Readable when counters_pass() has urgent work; -1 for NULL. */
int counters_fd(const struct counters *counters);
/* Pass on the list of counters, if it is due, and new samples. Call ten times a second. */
int counters_pass(struct counters *counters, struct capture_sink *sink);
/* Stop, and pass on all that is left, with the closing values. */
int counters_stop(struct counters *counters, struct capture_sink *sink);

#endif
