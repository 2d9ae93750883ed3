/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The user who asked, when root runs this command through sudo. */
#ifndef UTIL_SUDO_H
#define UTIL_SUDO_H

#include <stdbool.h>
#include <sys/types.h>

/* Is @uid that user? */
bool sudo_user_is(uid_t uid);
/*
 * Give that user the file @fd, which this process has just created as @name in @directory. It
 * stays root's unless the user could have created it there.
 */
void sudo_give_file(int fd, int directory, const char *name);

#endif
