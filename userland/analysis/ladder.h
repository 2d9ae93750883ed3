/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The steps by which one part of a site loses detail: a thread becomes its process and then its
 * program, a lock its class, a stack its caller. Each step is a dictionary entry, and weighs as much
 * as all the rows that can reach it.
 */
#ifndef ANALYSIS_LADDER_H
#define ANALYSIS_LADDER_H

#include "capture/capture.h"

/* The name of a merged thread, and the frame that ends a merged stack. */
#define LABEL_MERGED "[merged]"

/* What no step takes away. */
#define KEEP_THREAD (1U << 0)
#define KEEP_COMM (1U << 1)
#define KEEP_PROCESS (1U << 2)
#define KEEP_CGROUP (1U << 3)
#define KEEP_INSTANCE (1U << 4)
#define KEEP_OBJECT (1U << 5)
#define KEEP_FRAMES (1U << 6)
#define KEEP_CODE_ADDRESSES (1U << 7)
/* The frames up to the program's own, which is the caller for an application's lock. */
#define KEEP_PROGRAMS_CALLER (1U << 8)

/* Start with all zero but the first three. */
struct ladder {
	struct capture *capture;
	enum capture_kind kind; /* tasks, locks or stacks */
	unsigned int keeps; /* KEEP_* bits */

	/* private: */
	struct step *steps; /* by id */
	size_t capacity;
	uint64_t *weights; /* of all steps but the last ones, sorted */
	size_t nr_weights;
	uint32_t *nr_instances; /* of a class of locks, by its name */
	size_t names_capacity;
};

/* First weigh every row's entry, and then sort once. */
void ladder_weigh(struct ladder *ladder, uint32_t id, uint64_t ns);
void ladder_sort(struct ladder *ladder);

/* The first step from @id on that is among the @nr_kept heaviest, or else the last. */
uint32_t ladder_climb(const struct ladder *ladder, uint32_t id, size_t nr_kept);

void ladder_destroy(struct ladder *ladder);

#endif
