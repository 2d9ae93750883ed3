/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The writing side of the process's own contention profile. It never waits. */
#ifndef LOCKS_PROFILE_H
#define LOCKS_PROFILE_H

#include <stdbool.h>
#include <stdint.h>

bool kontend_profile_running(void);
/* Only once kontend_profile_running() has been true. */
void kontend_profile_add(const uint64_t *frames, uint32_t nr_frames, uint64_t wait_ns);

#endif
