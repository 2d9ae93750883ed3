/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Teaching the module ahead of a recording, and for the resident recorder, which has no process to
 * do it. The functions that return an int give 0, or a negative errno after a message.
 */
#ifndef SOURCE_MODULE_TEACHING_H
#define SOURCE_MODULE_TEACHING_H

#include "source/module/stack_samples.h"

/* Teach from the threads that are asleep now, and that pass the filters of @device's recorder. */
int teach_from_sleepers(struct kontend *device, struct stack_samples *samples);
/*
 * Teach from the samples that the resident recorder has queued. Sets *@overflowed if it had no
 * room for some.
 */
int teach_from_queue(struct stack_samples *samples, bool *overflowed);
/*
 * Teach what a recorder with @config would need, by running one for a moment. Returns its device,
 * which keeps the scheduler hooked until kontend_close(), or NULL if none could run.
 */
struct kontend *teach_briefly(const struct kontend_config *config);

struct unsampled_place {
	struct kontend_record header;
	struct kontend_stack stack;
	uint64_t frames[2 * KONTEND_MAX_STACK_DEPTH];
};

/*
 * Point @place, which refers to a sample, at a @copy that has only what the module knew. Only one
 * reader ever gets a sample of the resident recorder, and all must see the same rows.
 */
void forget_sample(struct wait_place *place, struct unsampled_place *copy);

#endif
