/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a file's call frame information to the module's unwind rules. */
#ifndef NAMES_FRAME_RULES_H
#define NAMES_FRAME_RULES_H

#include <linux/kontend.h>

#include "names/binaries.h"

/* The rule for the code at @file_offset, without its address and mark. */
struct kontend_unwind_rule frame_rule(struct binary *binary, uint64_t file_offset);

#endif
