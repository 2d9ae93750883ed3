/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The stages for a file that may overlap earlier ones of its machine. Items that may be repeats
 * are kept only from where those files end. The others, which the earlier files' filters must have
 * left out, are all kept. Each kind goes through stages of its own, and their periods are joined.
 */
#ifndef STAGES_OVERLAP_H
#define STAGES_OVERLAP_H

#include "stages/coverage.h"
#include "stages/file_time.h"
#include "stages/held_period.h"

struct overlap {
	struct capture_sink sink;
	struct file_time fresh; /* takes everything if nothing overlaps */
	struct file_time repeats;
	uint64_t shared_ns; /* that earlier files cover too */

	/* private: */
	struct file_time_options options;
	struct coverage *coverage;
	int64_t file_start_ns;
	bool is_decided;
	int64_t floor_ns; /* where the earlier files end; 0 if nothing overlaps */
	struct capture_sink fresh_end;
	struct held_period joined;
	struct capture_period fresh_period;
	bool has_fresh_period;
	bool has_repeats_period;
};

/* The file starts at @start_ns on the wall clock. Items go on to @coverage's sink. */
void overlap_init(struct overlap *overlap, const struct file_time_options *options,
		  struct coverage *coverage, int64_t start_ns);
void overlap_destroy(struct overlap *overlap);
void overlap_keep_ids(struct overlap *overlap, struct id_set *kept);
/* Call this after each chunk. Returns the sink for the next, which is faster if nothing overlaps. */
struct capture_sink *overlap_end_chunk(struct overlap *overlap);

#endif
