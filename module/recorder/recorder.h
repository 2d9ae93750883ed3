/* SPDX-License-Identifier: GPL-2.0-only */
/* A recorder is one consumer of waits: its configuration, filter, tables and rings. */
#ifndef KONTEND_RECORDER_RECORDER_H
#define KONTEND_RECORDER_RECORDER_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "recorder/filter.h"
#include "recorder/ring.h"
#include "recorder/stack_samples.h"
#include "recorder/table.h"

struct kontend_sampler;
struct kontend_thread_table;

/* A recorder's buffers on one CPU. A CPU that is filtered out has none. */
struct kontend_recorder_cpu {
	struct kontend_table table;
	struct kontend_ring ring;
	struct kontend_table holds; /* only if the recorder blames */
	struct kontend_wait held_up; /* room for a copy of the wait that names a new row of holds */
	/* By lock type, the waits that the scheduler showed. Nothing clears these. */
	struct {
		u64 count;
		u64 wait_ns;
	} sleeps[BITS_PER_TYPE(u32)];
};

/* How long a recorder was enabled, and how many waits could not be timed meanwhile. */
struct kontend_coverage {
	u64 duration_ns;
	u64 missed;
};

/* A sampler writes for one recorder alone, which starts, stops and frees it through these. */
struct kontend_sampler_ops {
	/* Runs under the recorder's mutex. Once disabling returns, nothing more is written. */
	void (*set_enabled)(struct kontend_sampler *sampler, bool enabled);
	void (*destroy)(struct kontend_sampler *sampler);
};

struct kontend_recorder {
	/* Waits and annotations read these under RCU. They are constant while it is enabled. */
	struct kontend_recorder_cpu __percpu *cpus;
	u64 min_wait_ns;
	u64 epoch; /* grows with each enable of any recorder */
	unsigned int index; /* in kontend_recorders[], while it is enabled */
	struct kontend_wait_format format;
	struct kontend_filter filter;
	struct kontend_stack_samples *samples; /* NULL unless it wants sleeps */
	struct kontend_thread_table *threads; /* NULL unless it wants their times */

	struct kontend_config config;
	u64 memory_bytes;
	struct kref users;
	wait_queue_head_t readers;

	/* This work keeps the rings' clock conversion up to date. */
	struct delayed_work clock_work;
	struct kontend_clock clock;

	struct mutex mutex; /* protects the fields below, and serialises reads of the tables */
	bool enabled;
	struct kontend_sampler *sampler; /* or NULL */
	const struct kontend_sampler_ops *sampler_ops;
	u32 blind; /* since the last clear */
	struct kontend_spin_watch spin_watch; /* likewise */
	struct kontend_spin_watch spin_watch_mark;
	struct kontend_coverage total;
	struct kontend_coverage cleared; /* @total at the last clear */
	struct kontend_coverage last_check; /* the time and the misses when @total was updated */
};

static inline struct kontend_recorder_cpu *
kontend_recorder_cpu(const struct kontend_recorder *recorder, unsigned int cpu)
{
	return per_cpu_ptr(recorder->cpus, cpu);
}

#endif
