/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A stage that notes what each file has given of each machine, so that a later file can tell which
 * of its items may be repeats. Machines are told apart by name. Workers never repeat each other.
 */
#ifndef STAGES_COVERAGE_H
#define STAGES_COVERAGE_H

#include "capture/stream.h"

struct coverage;

struct coverage *coverage_new(const struct capture *capture, struct capture_sink *next);
void coverage_free(struct coverage *coverage);
struct capture_sink *coverage_sink(struct coverage *coverage);
/* The file that has passed so far becomes an earlier one. */
void coverage_end_file(struct coverage *coverage);

/* Add its ids to @kept. It forgets the present file's items, unless a later one @may_overlap. */
void coverage_keep_ids(struct coverage *coverage, bool may_overlap, struct id_set *kept);

/* Where the earlier files of @node's machine end on the wall clock; 0 if there are none. */
int64_t coverage_end_ns(const struct coverage *coverage, uint32_t node);

/* May an earlier file hold this item too? It does not if it has nothing of the kind at all. */
bool coverage_has_site(struct coverage *coverage, uint32_t site);
bool coverage_has_annotation(const struct coverage *coverage,
			     const struct capture_annotation *annotation);
bool coverage_has_timer(const struct coverage *coverage, const struct capture_timer *timer);
bool coverage_has_sample(const struct coverage *coverage, const struct capture_sample *sample);

#endif
