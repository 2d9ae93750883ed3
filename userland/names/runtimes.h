/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the functions of C libraries and runtimes say of a sleep below them. */
#ifndef NAMES_RUNTIMES_H
#define NAMES_RUNTIMES_H

#include <libelf.h>
#include <stdbool.h>

/* The callee of a frame that made the system call itself. It is also libc's function for that. */
#define SYSCALL_CALLEE "syscall"

/*
 * The KONTEND_MARK_* or KONTEND_LOCK_* of a frame of @function in @file, which has called
 * @callee. Here and below, a name is "" if it is unknown.
 */
unsigned int runtime_mark(Elf *file, const char *function, const char *callee);
/* The CAPTURE_HIDDEN_* bit if a sleep under @function may be a lock wait as well as idling. */
unsigned int runtime_hidden(Elf *file, const char *function);
/* Is @function where stacks begin? Ask only if it never returns. */
bool runtime_is_first_frame(Elf *file, const char *function);

/*
 * The name that a frame of @function gives to a lock of @type, or NULL. The innermost frame that
 * gives one counts. With no @function, the name that every lock of @type has, or NULL.
 */
const char *runtime_lock_name(unsigned int type, const char *function);
/*
 * Is @function a runtime's own code for taking or releasing a lock of @type? Frames below such a
 * frame are too, so the caller is the frame after the last of them.
 */
bool runtime_is_lock_code(unsigned int type, const char *function);

#endif
