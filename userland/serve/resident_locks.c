// SPDX-License-Identifier: GPL-2.0-or-later
#include "serve/resident_locks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/ranking.h"
#include "serve/conceal.h"
#include "source/session.h"
#include "util/alloc.h"
#include "util/units.h"

/* Less waiting than this in a second earns no place, or chance would reshuffle the series. */
#define HOT_NS NS_PER_MS

struct resident_lock {
	struct lock_claim claim;
	struct lock_sum sum;
};

static void sum_locks(struct resident_locks *resident, const struct summary *summary)
{
	const struct query query = { .keys = { KEY_LOCK }, .nr_keys = 1 };
	struct ranking *ranking = ranking_new(summary, &query);

	intern_clear(&resident->locks);
	resident->locks.value_size = sizeof(struct resident_lock);
	for (size_t i = 0; i < ranking->nr_all_groups; i++) {
		const struct group *group = &ranking->groups[i];
		char *labels = lock_series_labels(summary->capture, group->site);
		struct resident_lock *lock =
			intern_get(&resident->locks, labels, strlen(labels), NULL);

		lock->claim.type = group->type;
		lock->sum.count += group->stats.count;
		lock->sum.wait_ns += group->stats.wait_ns;
		free(labels);
	}
	ranking_free(ranking);
	resident->dropped.count = summary->dropped.count;
	resident->dropped.wait_ns = summary->dropped.wait_ns;
	resident->duration_ns = summary->duration_ns;
}

int resident_locks_read(struct resident_locks *resident)
{
	const struct request request = { .origin = FROM_RESIDENT,
					 .wants = WANT_STATS,
					 .bounded = true };
	struct concealer concealer;
	struct summary *summary;
	int error = 0;

	if (!resident->session) {
		capture_free(resident->capture);
		resident->capture = capture_new();
		error = session_open(&resident->session, resident->capture, &request);
	}
	if (error)
		return error;
	summary = summary_new(resident->capture);
	error = session_read(resident->session,
			     concealer_init(&concealer, resident->capture, resident->concealed,
					    &summary->sink));
	if (!error)
		sum_locks(resident, summary);
	summary_free(summary);
	return error;
}

int resident_locks_find_hot(struct resident_locks *resident)
{
	struct intern earlier = resident->locks;
	int error;

	resident->locks = (struct intern){ 0 };
	sleep(1);
	error = resident_locks_read(resident);
	for (uint32_t i = 0; i < resident->locks.count; i++) {
		struct resident_lock *lock = intern_value(&resident->locks, i);
		const char *labels = intern_key(&resident->locks, i, NULL);
		const struct resident_lock *before = intern_find(&earlier, labels, strlen(labels));
		uint64_t before_ns = before ? before->sum.wait_ns : 0;

		if (lock->sum.wait_ns >= before_ns + HOT_NS)
			lock->claim.recent_ns = lock->sum.wait_ns - before_ns;
	}
	intern_clear(&earlier);
	return error;
}

void resident_locks_list(struct resident_locks *resident, size_t places, struct intern *series)
{
	size_t count = resident->locks.count;
	struct lock_claim **claims = xcalloc(count, sizeof(void *));

	for (size_t i = 0; i < count; i++) {
		struct resident_lock *lock = intern_value(&resident->locks, i);

		lock->claim.labels = intern_key(&resident->locks, i, NULL);
		lock->claim.lasting_ns = lock->sum.wait_ns;
		claims[i] = &lock->claim;
	}
	lock_series_choose(claims, count, places ?: count);
	for (size_t i = 0; i < count; i++)
		lock_series_add(series, claims[i]->named ? claims[i]->labels : NULL,
				claims[i]->type,
				&container_of(claims[i], struct resident_lock, claim)->sum);
	free(claims);
}

void resident_locks_destroy(struct resident_locks *resident)
{
	session_close(resident->session);
	capture_free(resident->capture);
	intern_clear(&resident->locks);
}
