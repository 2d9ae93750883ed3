// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/sweep.h"

#include <poll.h>
#include <sys/param.h>

#include "names/names.h"
#include "ring/reader.h"
#include "source/machine.h"
#include "util/units.h"

/* The time up to which a sweep of this kind takes events. */
static uint64_t find_horizon(struct source_context *context, enum sweep sweep)
{
	struct source *source;
	bool backlogged = false;

	if (sweep == SWEEP_DRAIN || sweep == SWEEP_LAST)
		return machine_now_ns();
	for_each_source(source, context, is_backlogged)
		backlogged |= source->ops->is_backlogged(source);
	return machine_now_ns() - kontend_hold_back_ns(backlogged);
}

/* The source with the oldest item, or NULL once every item up to @until_ns has been emitted. */
static struct source *find_oldest(struct source_context *context, uint64_t until_ns)
{
	struct source *source, *oldest = NULL;
	uint64_t oldest_ns = NO_ITEM;
	bool due = false;

	for_each_source(source, context, peek_time) {
		uint64_t time_ns = source->ops->peek_time(source);

		if (time_ns == NO_ITEM)
			continue;
		due |= time_ns <= until_ns || source->ops->ends_own_sweep;
		if (time_ns <= oldest_ns) {
			oldest = source;
			oldest_ns = time_ns;
		}
	}
	return due ? oldest : NULL;
}

/*
 * A source reads its rings' heads in begin_sweep(), so the heads of later sources cover all that is
 * older than any item of an earlier one.
 */
int sweep_rings(struct source_context *context, enum sweep sweep)
{
	bool drains = sweep == SWEEP_DRAIN || sweep == SWEEP_LAST;
	struct source *source;
	uint64_t horizon_ns;
	int err;

	for_each_source(source, context, prepare_sweep)
		source->ops->prepare_sweep(source, sweep);
	horizon_ns = find_horizon(context, sweep);
	for_each_source(source, context, begin_sweep) {
		err = source->ops->begin_sweep(source, drains ? UINT64_MAX : horizon_ns);
		if (err)
			return err;
	}
	while ((source = find_oldest(context, sweep == SWEEP_LAST ? UINT64_MAX : horizon_ns))) {
		err = source->ops->emit_next(source);
		if (err)
			return err;
	}
	horizon_ns = MAX(horizon_ns, context->open.period.start_ns);
	for_each_source(source, context, end_sweep) {
		err = source->ops->end_sweep(source, sweep, horizon_ns);
		if (err)
			return err;
	}
	return 0;
}

bool sweep_await(struct source_context *context, uint64_t until_ns, int wake_fd)
{
	struct pollfd fds[2 + MAX_SOURCES] = {
		{ .fd = wake_fd, .events = POLLIN },
		{ .fd = names_poll_fd(context->names), .events = POLLIN },
	};
	uint64_t now_ns = machine_now_ns(), sleep_ns;
	struct source *source;
	nfds_t count = 2;

	for_each_source(source, context, fd)
		fds[count++] = (struct pollfd){ .fd = source->ops->fd(source), .events = POLLIN };
	for_each_source(source, context, deadline_ns) {
		uint64_t deadline_ns = source->ops->deadline_ns(source, now_ns);

		until_ns = MIN(until_ns, deadline_ns);
	}
	sleep_ns = until_ns > now_ns ? MIN(until_ns - now_ns, NS_PER_SECOND) : 0;
	if (poll(fds, count, howmany(sleep_ns, NS_PER_MS)) < 0)
		return true;
	if (fds[1].revents)
		names_refresh(context->names);
	return fds[0].revents;
}
