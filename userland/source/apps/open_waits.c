// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/open_waits.h"

#include <string.h>
#include <sys/param.h>

#include "source/records.h"
#include "names/app.h"
#include "names/proc.h"
#include "util/alloc.h"

#define RECORD_BYTES (APP_OPEN_WAIT_BYTES - sizeof(struct app_open_wait))
/* In one period, of all applications. */
#define MAX_LISTED 65536

/* What is known of one block. */
struct open_wait {
	uint64_t seq; /* at the last look */
	uint64_t alive_ns; /* when its thread was last seen alive */
	bool dismissed; /* there is no more to say of the wait with that @seq */
};

union record_copy {
	struct kontend_record header;
	uint64_t words[RECORD_BYTES / sizeof(uint64_t)];
};

/* A thread that is killed, or whose process calls exec, leaves its wait showing. */
static bool is_alive(struct app *app, uint32_t own_tid)
{
	uint32_t task;

	if (!app->pid || app->ended)
		return false;
	task = app_task(app, own_tid);
	return !proc_thread_is_dead(app->pid, capture_task(app->context->capture, task)->tid);
}

/* False if the wait @seq is over. */
static bool copy_record(const struct app_open_wait *shared, uint64_t seq, union record_copy *copy)
{
	memcpy(copy, shared->record, sizeof(*copy));
	read_barrier(); /* pairs with the writer's, after seq turns even */
	return load_relaxed(shared->seq) == seq;
}

/* False if @record is damaged. */
static bool list(struct app *app, const struct kontend_record *record, const struct open_wait *wait,
		 uint64_t time_ns, struct capture_sink *sink)
{
	struct capture_waiter waiter = {
		.cpu = record->cpu,
		.time_ns = wait->alive_ns > record->time ? wait->alive_ns : time_ns,
		.wait_id = wait->seq,
		.elapsed_ns = wait->alive_ns - MIN(record->time, wait->alive_ns),
	};

	if (record->type != KONTEND_RECORD_WAIT || record->size > RECORD_BYTES || !record->tid ||
	    record->cpu >= KONTEND_MAX_CPUS || record->context != KONTEND_CONTEXT_TASK ||
	    record->time >= MAX_TIME_NS)
		return false;
	waiter.site = names_app_site(app->names, record);
	if (waiter.site && waiter.elapsed_ns >= app->context->request.filter.min_wait_ns)
		sink_waiter(sink, &waiter);
	return waiter.site;
}

static void look(struct app *app, size_t index, uint64_t time_ns, bool all,
		 struct capture_sink *sink)
{
	const struct app_open_wait *shared =
		(const void *)(app->index.base + app->index.open_waits.items[index].offset);
	const struct kontend_record *record = (const void *)shared->record;
	/* Pairs with the release that shows the wait. */
	uint64_t seq = load_acquire(shared->seq);
	struct open_wait *wait = &app->open_waits[index];
	struct open_period *open = &app->context->open;
	union record_copy copy;
	bool alive;

	if (seq != wait->seq)
		*wait = (struct open_wait){ .seq = seq };
	if (seq % 2 == 0 || wait->dismissed)
		return;
	if (open->nr_waiters >= MAX_LISTED || !app_may_name(app)) {
		open->period.blind |= CAPTURE_BLIND_APPLICATION;
		return;
	}
	/* Before the copy, or a thread that got its lock and then exited would seem to have died. */
	alive = is_alive(app, load_relaxed(record->tid));
	if (alive)
		wait->alive_ns = MAX(wait->alive_ns, time_ns);
	if ((alive && !all) || !copy_record(shared, seq, &copy))
		return;
	if (alive && copy.header.time > time_ns && copy.header.time < MAX_TIME_NS)
		return;
	wait->dismissed = !alive;
	if (!list(app, &copy.header, wait, time_ns, sink)) {
		wait->dismissed = true;
		app_note_damage(app, 1, "an open wait is damaged");
	}
}

void open_waits_look(struct app *app, uint64_t time_ns, bool all, struct capture_sink *sink)
{
	size_t count = app->index.open_waits.count;

	if (!count)
		return;
	app->open_waits =
		xgrow(app->open_waits, &app->open_waits_capacity, count, sizeof(struct open_wait));
	for (size_t i = 0; i < count; i++)
		look(app, i, time_ns, all, sink);
}
