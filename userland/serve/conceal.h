/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A stage that takes names out of rows and waiters, for output that anybody may read. */
#ifndef SERVE_CONCEAL_H
#define SERVE_CONCEAL_H

#include "capture/stream.h"

#define CONCEAL_TASKS (1U << 0) /* threads, processes, cgroups and pods */
#define CONCEAL_APPS (1U << 1) /* applications' locks, functions and files */

struct concealer {
	struct capture_sink sink;
	/* private: */
	struct capture *capture;
	unsigned int parts;
};

/* Returns the stage's sink. @parts are CONCEAL_* bits. There is nothing to free. */
struct capture_sink *concealer_init(struct concealer *concealer, struct capture *capture,
				    unsigned int parts, struct capture_sink *next);

#endif
