/* SPDX-License-Identifier: GPL-2.0-only */
/* Creating, enabling and freeing a recorder. All but kontend_recorder_get() may sleep. */
#ifndef KONTEND_CONTROL_LIFECYCLE_H
#define KONTEND_CONTROL_LIFECYCLE_H

#include "recorder/recorder.h"

struct kontend_recorder *kontend_recorder_create(const struct kontend_config *config,
						 struct pid_namespace *pid_ns);
void kontend_recorder_put(struct kontend_recorder *recorder);
int kontend_recorder_enable(struct kontend_recorder *recorder);
void kontend_recorder_disable(struct kontend_recorder *recorder);
void kontend_recorder_settle(struct kontend_recorder *recorder);
void kontend_recorder_update_coverage(struct kontend_recorder *recorder);
int kontend_recorder_measure(struct kontend_recorder *recorder, u64 *wait_ns);
void kontend_recorder_get_state(struct kontend_recorder *recorder, struct kontend_state *state);
bool kontend_recorder_has_stats(const struct kontend_recorder *recorder);

/* Like kontend_recorder_put(), this accepts NULL. */
static inline struct kontend_recorder *kontend_recorder_get(struct kontend_recorder *recorder)
{
	if (recorder)
		kref_get(&recorder->users);
	return recorder;
}

#endif
