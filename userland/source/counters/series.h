/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counters that userland reads, logged on change as the module logs its own. */
#ifndef SOURCE_COUNTERS_SERIES_H
#define SOURCE_COUNTERS_SERIES_H

#include "capture/stream.h"

/* Where samples go, and how. */
struct sample_writer {
	struct capture *capture;
	struct names *names;
	uint32_t node;
	struct capture_sink *sink;
	uint64_t now_ns;
	uint64_t repeat_ns; /* 0 for never */
	bool closing;
};

struct counter_kind {
	const char *name;
	uint8_t scope; /* enum capture_scope */
	uint8_t unit; /* enum capture_unit */
	bool cumulative;
};

/* One counter of one subject. Starts zeroed. */
struct logged {
	int64_t value;
	uint64_t read_ns; /* 0 before the first */
	uint64_t written_ns;
};

/* @absent is the reason, or NULL if it is provided. */
int series_list(const struct sample_writer *writer, const struct counter_kind *kind,
		const char *absent);
/* A sample, as of the writer's time. @id and @subject are as in struct capture_sample. */
int series_log(const struct sample_writer *writer, const struct counter_kind *kind, uint64_t id,
	       uint32_t subject, struct logged *logged, int64_t value);
/* For what can no longer be read: write its last sample, unless that has been done. */
int series_finish(const struct sample_writer *writer, const struct counter_kind *kind, uint64_t id,
		  uint32_t subject, struct logged *logged);

#endif
