/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of a holder's frames are its own code, as their names tell. */
#ifndef CAPTURE_HOLDER_CODE_H
#define CAPTURE_HOLDER_CODE_H

#include "capture/capture.h"

/*
 * Each counts the kernel's frames at the start of @frames that say nothing of the holder, and
 * leaves at least one frame. These are the frames that let go of a lock of @type and wake its waiter.
 */
size_t holder_code_count_release(const struct capture *capture, unsigned int type,
				 const uint32_t *frames, size_t count);
/* These are the frames that took a thread off its CPU, or that interrupted it. */
size_t holder_code_count_stop(const struct capture *capture, const uint32_t *frames, size_t count);

/* Is @function where the kernel begins to handle an interrupt? */
bool is_interrupt_entry(const char *function);

/* The frame of @stack that names its holder's code, or 0. @is_application is about the lock. */
uint32_t holder_code_caller(const struct capture *capture, uint32_t stack, bool is_application);

#endif
