/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's functions that take only a lock that their caller hands them, as those of wait queues
 * do. selftests/long/known_names_test.sh holds the list against the newest kernel.
 */
#ifndef CAPTURE_LOCK_HELPERS_H
#define CAPTURE_LOCK_HELPERS_H

#include "capture/capture.h"

bool is_lock_helper(const char *function);
/* The frame of @stack after the helpers that begin it. It is 0 if there are none, or nothing else. */
uint32_t lock_helpers_caller(const struct capture *capture, uint32_t stack);

#endif
