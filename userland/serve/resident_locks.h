/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The resident recorder's statistics by lock, read as often as need be with one reading of the
 * kernel's symbols. Nothing is cleared. An all-zero structure is ready for use.
 */
#ifndef SERVE_RESIDENT_LOCKS_H
#define SERVE_RESIDENT_LOCKS_H

#include "serve/lock_series.h"

struct resident_locks {
	unsigned int concealed; /* CONCEAL_* bits; set it before the first reading */
	/* These three are as of the last reading. */
	struct intern locks;
	struct lock_sum dropped;
	uint64_t duration_ns;
	/* private: */
	struct capture *capture;
	struct session *session;
};

void resident_locks_destroy(struct resident_locks *resident);

/* These two return 0, or a negative errno after a message. */
int resident_locks_read(struct resident_locks *resident);
/* Read again a second later, so that the locks which are hot now get places too. */
int resident_locks_find_hot(struct resident_locks *resident);

/* Add @places locks, or with 0 all of them, and each type's rest to a LOCK_SERIES_TABLE. */
void resident_locks_list(struct resident_locks *resident, size_t places, struct intern *series);

#endif
