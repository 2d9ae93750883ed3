/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Programs whose pthread locks --user-locks cannot see. Each is named once in kontend's life. */
#ifndef SOURCE_APPS_UNSEEN_H
#define SOURCE_APPS_UNSEEN_H

#include <stdbool.h>
#include <stdint.h>

#include "layout/ring_file.h"

/* If the program at @path, or of process @pid, cannot load the shim, name it and return true. */
bool unseen_check_file(const char *path);
bool unseen_check_process(uint32_t pid);
/* Name the program in which the shim stands aside. @notice is not trusted. */
void unseen_take_notice(const struct app_notice *notice);

/* Has any such program been met since the last call? */
bool unseen_were_met(void);

#endif
