/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies one machine's statistics into another dictionary, which stays small however many threads
 * and locks come and go. Once that is large, a lock that keeps bringing new sites loses their
 * detail step by step. No time is lost, and nothing that the given keys show.
 */
#ifndef STAGES_THINNING_H
#define STAGES_THINNING_H

#include "capture/keys.h"
#include "capture/stream.h"

/* Up to this many sites, all keep their detail. */
#define THINNING_WHOLE_SITES 20000

/* @from may be reset between periods. @next gets the ids of @to, and no events of waits. */
struct capture_sink *thinning_new(struct capture *from, struct capture *to, const enum key *keys,
				  size_t nr_keys, struct capture_sink *next);
/* End the last period, which alone passes on its waiters, and free the stage. */
int thinning_finish(struct capture_sink *sink);

#endif
