/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Giving up privileges for good. Failures return a negative errno, after a message. */
#ifndef UTIL_PRIVILEGES_H
#define UTIL_PRIVILEGES_H

#include <stdint.h>
#include <sys/capability.h>
#include <sys/types.h>

#define CAPABILITY(number) (1ULL << (number))

/* This thread's effective capabilities, as CAPABILITY() bits. */
uint64_t privileges_held(void);
/* Keep only those of @capabilities that are held, and never gain others. Call with one thread. */
int privileges_limit(uint64_t capabilities);
/* Become this user, unless we already are, and keep no capability. */
int privileges_drop(uid_t uid, gid_t gid);

#endif
