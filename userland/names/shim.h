/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef NAMES_SHIM_H
#define NAMES_SHIM_H

#include "names/names.h"

/* Has process @pid loaded the pthread shim? */
bool names_has_shim(struct names *names, uint32_t pid);
/* Is any of these application @frames of process @pid in the pthread shim's code? */
bool names_has_shim_frame(struct names *names, uint32_t pid, const uint64_t *frames, size_t count);

#endif
