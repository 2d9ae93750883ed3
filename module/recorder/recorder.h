/* SPDX-License-Identifier: GPL-2.0-only */
/* One consumer's configuration, filters, tables and rings. All but the inlines may sleep. */
#ifndef KONTEND_RECORDER_RECORDER_H
#define KONTEND_RECORDER_RECORDER_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "recorder/sink.h"

/* Sums over the time that a recorder was enabled. */
struct kontend_tally {
	u64 duration_ns;
	u64 missed;
};

/* A source that writes for one recorder alone, and lives and dies with it: its sampler. */
struct kontend_companion {
	/* Under the recorder's mutex. Once disabling returns, nothing more is written. */
	void (*set_enabled)(struct kontend_companion *companion, bool enabled);
	void (*destroy)(struct kontend_companion *companion);
};

struct kontend_recorder {
	struct kontend_listener listener;
	struct kontend_config config;
	struct kref users;
	wait_queue_head_t readers;

	/* Keeps the rings' clock conversion fresh. */
	struct delayed_work clock_work;
	struct kontend_clock clock;

	struct mutex mutex; /* for what follows, and for reading the tables */
	bool enabled;
	struct kontend_companion *companion; /* or NULL */
	u32 blind; /* since the last clear */
	struct kontend_tally total;
	struct kontend_tally cleared; /* @total at the last clear */
	struct kontend_tally source; /* the clock and the source's misses when @total was updated */
};

struct kontend_recorder *kontend_recorder_create(const struct kontend_config *config,
						 struct pid_namespace *pid_ns);
void kontend_recorder_put(struct kontend_recorder *recorder);
int kontend_recorder_enable(struct kontend_recorder *recorder);
void kontend_recorder_disable(struct kontend_recorder *recorder);
void kontend_recorder_update_tally(struct kontend_recorder *recorder);
int kontend_recorder_measure(struct kontend_recorder *recorder, u64 *wait_ns);
void kontend_recorder_get_state(struct kontend_recorder *recorder, struct kontend_state *state);

/* Like kontend_recorder_put(), this takes NULL. */
static inline struct kontend_recorder *kontend_recorder_get(struct kontend_recorder *recorder)
{
	if (recorder)
		kref_get(&recorder->users);
	return recorder;
}

static inline struct kontend_sink *kontend_recorder_sink(const struct kontend_recorder *recorder,
							 unsigned int cpu)
{
	return per_cpu_ptr(recorder->listener.sinks, cpu);
}

#endif
