/* SPDX-License-Identifier: GPL-2.0-only */
/* The frames that a BPF program at a function's exit adds to the stack. For any context. */
#ifndef KONTEND_DESCRIBE_TRAMPOLINES_H
#define KONTEND_DESCRIBE_TRAMPOLINES_H

#include <linux/types.h>

unsigned int kontend_trampoline_frames(unsigned long ip, unsigned long next);
bool kontend_has_trampoline(const u64 *frames, unsigned int count);
unsigned int kontend_drop_trampolines(u64 *frames, unsigned int count);

#endif
