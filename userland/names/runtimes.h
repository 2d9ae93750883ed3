/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions on an application's stack that tell a wait for a lock from idling. */
#ifndef NAMES_RUNTIMES_H
#define NAMES_RUNTIMES_H

#include "names/binaries.h"

/*
 * The KONTEND_MARK_* or KONTEND_LOCK_* of a frame of @function in @binary, which has called
 * @callee. Either name is "" if it is unknown.
 */
unsigned int runtime_mark(struct binary *binary, const char *function, const char *callee);

#endif
