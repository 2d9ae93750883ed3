/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A wait that is still open has no blame, but its holder's own wait is in the same list. */
#ifndef SOURCE_OPEN_CHAINS_H
#define SOURCE_OPEN_CHAINS_H

#include "capture/stream.h"

/* Set holder_wait in the sites of @waiters, which were just listed. A cycle is followed once. */
void open_chains_link(struct capture *capture, struct capture_waiter *waiters, size_t count);

#endif
