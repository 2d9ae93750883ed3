// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/spool.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "capture/spin_watch.h"
#include "source/module/backlog.h"
#include "util/alloc.h"
#include "util/side_thread.h"
#include "util/units.h"

/* Beyond this, all stays in the module, which counts what it has no room for. */
#define MAX_BYTES (32 << 20)
/* The last read can pass the limit. */
#define RESERVED_BYTES (MAX_BYTES + (4 << 20))
/* Each sample has a row of its own, so the tables are emptied after about 128 of them. */
#define SAMPLE_BYTES_PER_READ (128 * KONTEND_STACK_SAMPLE_BYTES)
#define ALARM_NS (2 * NS_PER_MS)
#define EMPTY_POLL_MS 20
#define HAND_OVER_PAUSE_US 50

/* Who may use the device and the backlogs. Waits for a mutex would be in our own report. */
enum turn {
	TURN_CALLER,
	TURN_OFFERED,
	TURN_THREAD,
	TURN_OVER,
};

struct spool {
	struct kontend *device;
	bool is_enabled;
	struct side_thread side;
	int timer; /* -1 until the thread runs */
	atomic_bool has_alarm;

	_Atomic enum turn turn;
	struct backlog samples;
	uint64_t unsampled;
	bool takes_rows;
	size_t sample_bytes; /* taken since the tables were last read */
	struct backlog rows;
	struct kontend_read_stats stats;
};

static bool pass_turn(struct spool *spool, enum turn from, enum turn to)
{
	return atomic_compare_exchange_strong(&spool->turn, &from, to);
}

static int keep_record(const struct kontend_record *record, void *backlog)
{
	backlog_add(backlog, record);
	return 0;
}

/* 0 cancels it. */
static void set_alarm(struct spool *spool, long ns)
{
	spool->has_alarm = ns;
	timerfd_settime(spool->timer, 0, &(struct itimerspec){ .it_value.tv_nsec = ns }, NULL);
}

static void add_stats(struct kontend_read_stats *sum, const struct kontend_read_stats *part)
{
	sum->dropped_count += part->dropped_count;
	sum->dropped_wait_ns += part->dropped_wait_ns;
	sum->dropped_spin_ns += part->dropped_spin_ns;
	sum->missed += part->missed;
	sum->duration_ns += part->duration_ns;
	sum->blind |= part->blind;
	spin_watch_add(&sum->spin_watch, part->spin_watch);
}

static bool has_room(const struct spool *spool)
{
	return spool->samples.used + spool->rows.used < MAX_BYTES;
}

static int fill(struct spool *spool)
{
	struct kontend_read_stats stats = { .size = sizeof(stats), .flags = KONTEND_STATS_CLEAR };
	size_t before = spool->samples.used;
	uint64_t unsampled;
	int err;

	err = kontend_read_stack_samples(spool->device, &unsampled, keep_record, &spool->samples);
	spool->unsampled += unsampled;
	spool->sample_bytes += spool->samples.used - before;
	if (err || !spool->takes_rows || spool->sample_bytes < SAMPLE_BYTES_PER_READ)
		return err;
	err = kontend_read_stats(spool->device, &stats, keep_record, &spool->rows);
	add_stats(&spool->stats, &stats);
	spool->sample_bytes = 0;
	return err;
}

static void run_thread(struct side_thread *side)
{
	struct spool *spool = container_of(side, struct spool, side);
	struct pollfd pending = { .fd = kontend_fd(spool->device), .events = POLLIN };
	uint64_t alarms;

	while (read(spool->timer, &alarms, sizeof(alarms)) > 0 && spool->turn != TURN_OVER) {
		/* A needless read maps memory, and the caller's wait for that would be reported. */
		bool is_empty = poll(&pending, 1, EMPTY_POLL_MS) <= 0;

		/* Either this sees the next offer, or spool_begin() sees no alarm. */
		spool->has_alarm = false;
		if (!pass_turn(spool, TURN_OFFERED, TURN_THREAD))
			continue;
		/* An error shows again in the caller's own read. */
		if (is_empty || (has_room(spool) && !fill(spool)))
			set_alarm(spool, ALARM_NS);
		spool->turn = TURN_OFFERED;
	}
}

static bool start_thread(struct spool *spool)
{
	spool->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (spool->timer >= 0 && side_thread_start(&spool->side)) {
		close(spool->timer);
		spool->timer = -1;
	}
	return spool->timer >= 0;
}

struct spool *spool_new(struct kontend *device)
{
	struct spool *spool = xcalloc(1, sizeof(*spool));

	spool->device = device;
	spool->side.run = run_thread;
	spool->timer = -1;
	return spool;
}

void spool_free(struct spool *spool)
{
	if (spool->timer >= 0) {
		spool->turn = TURN_OVER;
		set_alarm(spool, 1);
		pthread_join(spool->side.thread, NULL);
		close(spool->timer);
	}
	backlog_clear(&spool->samples);
	backlog_clear(&spool->rows);
	free(spool);
}

void spool_enable(struct spool *spool, bool takes_rows)
{
	spool->is_enabled = true;
	spool->takes_rows = takes_rows;
}

void spool_leave_rows(struct spool *spool)
{
	spool->takes_rows = false;
}

/* Most reads are over before the alarm, and then the thread does not even wake. */
void spool_begin(struct spool *spool)
{
	bool has_thread = spool->timer >= 0 || (spool->is_enabled && start_thread(spool));

	/* The queue would fill while the thread made a backlog grow. */
	if (has_thread)
		backlog_reserve(&spool->samples, RESERVED_BYTES);
	if (has_thread && spool->takes_rows)
		backlog_reserve(&spool->rows, RESERVED_BYTES);
	spool->turn = TURN_OFFERED;
	if (has_thread && !spool->has_alarm)
		set_alarm(spool, ALARM_NS);
}

void spool_end(struct spool *spool)
{
	while (!pass_turn(spool, TURN_OFFERED, TURN_CALLER))
		usleep(HAND_OVER_PAUSE_US);
}

/* The thread can then begin a new one while the caller replays this. */
static struct backlog detach(struct backlog *backlog)
{
	struct backlog taken = { 0 };

	if (backlog->used) {
		taken = *backlog;
		*backlog = (struct backlog){ 0 };
	}
	return taken;
}

/* The spool comes last, since @callback may let it take what the module had before this call. */
int spool_read_samples(struct spool *spool, uint64_t *unsampled, kontend_record_fn callback,
		       void *data)
{
	int err = kontend_read_stack_samples(spool->device, unsampled, callback, data);
	struct backlog samples = detach(&spool->samples);

	err = err ?: backlog_replay(&samples, callback, data);
	backlog_clear(&samples);
	*unsampled += spool->unsampled;
	spool->unsampled = 0;
	if (spool->has_alarm)
		set_alarm(spool, 0);
	return err;
}

/*
 * @callback may let the thread read the tables too. Each row is cleared by the read that gets it,
 * so none comes twice, and the thread's are kept for the next call.
 */
int spool_read_stats(struct spool *spool, struct kontend_read_stats *stats,
		     kontend_record_fn callback, void *data)
{
	const struct kontend_read_stats earlier = spool->stats;
	struct backlog rows = detach(&spool->rows);
	int err;

	spool->stats = (struct kontend_read_stats){ 0 };
	spool->sample_bytes = 0;
	err = kontend_read_stats(spool->device, stats, callback, data) ?:
		      backlog_replay(&rows, callback, data);
	backlog_clear(&rows);
	add_stats(stats, &earlier);
	return err;
}
