// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/timer_log.h"

#include "capture/stats.h"

static struct stats *last_reading(struct timer_log *log, uint64_t id, bool *added)
{
	log->readings.value_size = sizeof(struct stats);
	return intern_get(&log->readings, &id, sizeof(id), added);
}

void timer_log_clear(struct timer_log *log)
{
	for (uint32_t i = 0; i < log->readings.count; i++)
		stats_clear(intern_value(&log->readings, i));
	intern_clear(&log->readings);
}

/* A reading taken in mid-update may lag behind the one before. */
static uint64_t growth(uint64_t before, uint64_t now)
{
	return now > before ? now - before : 0;
}

bool timer_log_update(struct timer_log *log, uint64_t id, struct capture_timer *timer,
		      uint64_t buckets[KONTEND_NR_BUCKETS])
{
	bool added;
	struct stats *last = last_reading(log, id, &added);
	struct stats *now = &timer->stats;
	uint32_t first = 0, end = 0;

	if (!added && now->count <= last->count)
		return false;
	now->count -= last->count;
	now->wait_ns = growth(last->wait_ns, now->wait_ns);
	last->count += now->count;
	last->wait_ns += now->wait_ns;

	for (uint32_t i = 0; i < now->histogram.nr; i++) {
		uint32_t bucket = now->histogram.first + i;

		buckets[bucket] =
			growth(histogram_count(&last->histogram, bucket), now->histogram.counts[i]);
		if (!buckets[bucket])
			continue;
		histogram_add(&last->histogram, bucket, buckets[bucket]);
		if (!end)
			first = bucket;
		end = bucket + 1;
	}
	now->histogram = (struct histogram){ buckets + first, first, end - first };
	return true;
}
