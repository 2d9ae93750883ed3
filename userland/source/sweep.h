/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sweep merges what is in the rings of a session's sources into its sink. */
#ifndef SOURCE_SWEEP_H
#define SOURCE_SWEEP_H

#include "source/source.h"

/* Read all rings once, in time order. */
int sweep_rings(struct source_context *context, enum sweep sweep);
/* Sleep until a source has work, or until @until_ns. Returns true for a signal, or for @wake_fd. */
bool sweep_await(struct source_context *context, uint64_t until_ns, int wake_fd);

#endif
