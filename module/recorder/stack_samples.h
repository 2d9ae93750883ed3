/* SPDX-License-Identifier: GPL-2.0-only */
/* A recorder's queue of stack samples. They are rare, so all CPUs share it. */
#ifndef KONTEND_RECORDER_STACK_SAMPLES_H
#define KONTEND_RECORDER_STACK_SAMPLES_H

#include <linux/wait.h>

#include "describe/app_stack.h"

struct kontend_stack_samples;

size_t kontend_stack_samples_bytes(void);
struct kontend_stack_samples *kontend_stack_samples_create(wait_queue_head_t *readers);
void kontend_stack_samples_stop(struct kontend_stack_samples *samples);
void kontend_stack_samples_destroy(struct kontend_stack_samples *samples);
bool kontend_stack_samples_add(struct kontend_stack_samples *samples,
			       const struct kontend_sleep *sleep, u64 id);
bool kontend_stack_samples_pending(const struct kontend_stack_samples *samples);
int kontend_stack_samples_read(struct kontend_stack_samples *samples,
			       struct kontend_read_stack_samples *request,
			       struct pid_namespace *ns);
void kontend_stack_sample_translate(struct kontend_stack_sample_record *record,
				    struct pid_namespace *ns);

#endif
