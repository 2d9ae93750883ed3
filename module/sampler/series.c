// SPDX-License-Identifier: GPL-2.0-only
#include "sampler/series.h"

#include "clock.h"
#include "guard.h"
#include "recorder/config.h"
#include "sampler/internal.h"

/* The sampler waits this long for the reader of a backlogged ring, and then drops records. */
#define PATIENCE_NS (2 * NSEC_PER_SEC)

static struct kontend_ring *ring_of(const struct kontend_sampler *sampler, unsigned int cpu)
{
	return &kontend_recorder_cpu(sampler->recorder, cpu)->ring;
}

/* Does anything but the sampler write to the rings of a recorder with @config? */
bool kontend_series_share_rings(const struct kontend_config *config)
{
	return kontend_config_rings_take_waits(config) ||
	       (config->flags & KONTEND_CONFIG_ANNOTATIONS);
}

/* Returns the ring to write to from this CPU. A ring's only writer may run on any. */
static struct kontend_ring *ring_here(const struct kontend_sampler *sampler)
{
	struct kontend_ring *ring = ring_of(sampler, raw_smp_processor_id());

	if (ring->header || kontend_series_share_rings(&sampler->recorder->config))
		return ring;
	return ring_of(sampler, sampler->first_cpu);
}

/*
 * A first pass can be larger than a ring, so the sampler goes no faster than the reader. It leaves
 * a quarter of the ring to waits and annotations, which cannot be delayed.
 */
bool kontend_series_should_wait(struct kontend_sampler *sampler)
{
	const struct kontend_ring *ring = ring_here(sampler);
	u32 ring_bytes = sampler->recorder->config.ring_bytes;

	if (!ring->header || ring->overwrite || kontend_ring_unread(ring) < ring_bytes / 4 * 3) {
		sampler->backlogged_since_ns = 0;
		return false;
	}
	if (!sampler->backlogged_since_ns)
		sampler->backlogged_since_ns = ktime_get_ns();
	return ktime_get_ns() - sampler->backlogged_since_ns < PATIENCE_NS;
}

static bool is_repeat_due(const struct kontend_sampler *sampler,
			  const struct kontend_series *series, u64 now)
{
	const struct kontend_ring *ring;

	/* In overwrite mode repeat_ns is never 0. */
	if (!sampler->config.repeat_ns)
		return false;
	if (now - series->full_ns >= sampler->config.repeat_ns)
		return true;
	ring = ring_of(sampler, series->full_cpu);
	return ring->overwrite &&
	       READ_ONCE(ring->header->head) - series->full_position > ring->data_mask / 2;
}

static s64 *pack(s64 *to, const s64 *values, u64 mask)
{
	for (; mask; mask &= mask - 1)
		*to++ = values[__ffs64(mask)];
	return to;
}

/* Runs inside the guard. */
static bool write_record(struct kontend_ring *ring, struct kontend_series *series,
			 const struct kontend_reading *reading, u64 now, u64 mask, u64 held_mask)
{
	struct kontend_sample_record *record;
	u32 size = sizeof(*record) + (hweight64(mask) + hweight64(held_mask)) * sizeof(s64);
	u64 time = kontend_clock_read();

	record = ring->header ? kontend_ring_reserve(ring, size, time) : NULL;
	if (!record)
		return false;
	*record = (struct kontend_sample_record){
		.header = { .type = KONTEND_RECORD_SAMPLE, .size = size, .time = time },
		.time_ns = now,
		.held_ns = held_mask ? series->read_ns : 0,
		.mask = mask,
		.held_mask = held_mask,
		.id = reading->id,
		.scope = reading->scope,
		.flags = (series->known ? 0 : KONTEND_SAMPLE_FIRST) |
			 (reading->closing ? KONTEND_SAMPLE_CLOSING : 0),
		.values_offset = sizeof(*record),
	};
	if (reading->task)
		record->task = *reading->task;
	pack(pack((s64 *)(record + 1), series->values, held_mask), reading->values, mask);
	if (!(series->known & ~mask)) {
		series->full_ns = now;
		series->full_position = ring->head;
		series->full_cpu = ring->cpu;
	}
	kontend_ring_commit(ring, &record->header, size);
	return true;
}

static bool deliver(struct kontend_sampler *sampler, struct kontend_series *series,
		    const struct kontend_reading *reading, u64 now, u64 mask, u64 held_mask)
{
	bool delivered = false;
	unsigned long flags;

	if (kontend_guard_enter(&flags)) {
		delivered = write_record(ring_here(sampler), series, reading, now, mask, held_mask);
		kontend_guard_leave(flags);
	}
	sampler->undelivered += !delivered;
	return delivered;
}

void kontend_series_log(struct kontend_sampler *sampler, struct kontend_series *series,
			const struct kontend_reading *reading)
{
	u64 present = reading->mask & sampler->catalog.provided[reading->scope];
	u64 changed = present & ~series->known, now = ktime_get_ns();
	u64 mask, rest;

	for (rest = present & series->known; rest; rest &= rest - 1) {
		unsigned int bit = __ffs64(rest);

		if (reading->values[bit] != series->values[bit])
			changed |= BIT_ULL(bit);
	}
	mask = changed;
	if (reading->closing || (series->known && is_repeat_due(sampler, series, now)))
		mask = present;

	if (!mask || deliver(sampler, series, reading, now, mask, changed & series->unwritten)) {
		for (rest = changed; rest; rest &= rest - 1)
			series->values[__ffs64(rest)] = reading->values[__ffs64(rest)];
		series->known = present;
		series->unwritten = present & ~mask;
		series->read_ns = now;
	}
	if (reading->closing) {
		series->known = 0;
		series->unwritten = 0;
	}
}
