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

/*
 * The name that a frame of @function gives to a lock of @type, or NULL. The innermost frame that
 * gives one counts. With no @function, the name that every lock of @type has, or NULL.
 */
const char *runtime_lock_name(unsigned int type, const char *function);
/*
 * Is @function a runtime's own code on the way to a lock of @type? Frames below such a frame are
 * too, so the caller is the frame after the last of them.
 */
bool runtime_is_lock_code(unsigned int type, const char *function);

#endif
