/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The facts that a capture keeps about this machine. */
#ifndef SOURCE_MACHINE_H
#define SOURCE_MACHINE_H

#include "source/request.h"

/* The time on the clock of records: CLOCK_MONOTONIC without a time namespace's offset. */
uint64_t machine_now_ns(void);

/* Add this machine to @capture, as @request measures it through @hook, and return its node id. */
uint32_t machine_add_node(struct capture *capture, const struct request *request, uint32_t hook);

#endif
