// SPDX-License-Identifier: GPL-2.0-only
/*
 * A source that plays what was recorded from the device, so that the measuring commands run with
 * no module. $REPLAY names a capture with events, whose first period starts when the source does.
 *
 * A wait is open from its start to its end, when it is emitted and counted. The waiters of the
 * capture's last period never end. A command that runs for longer than the capture sees all of it,
 * however slow the host is.
 */
#include "helpers/replay/source.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "capture/remap_ids.h"
#include "file/reader.h"
#include "source/machine.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

#define POLL_NS (10 * NS_PER_MS)

struct recording {
	struct capture_sink sink;
	struct capture *capture;
	uint64_t start_ns;
	struct capture_wait *waits; /* by their ends */
	size_t nr_waits;
	size_t waits_capacity;
	struct capture_waiter *stuck;
	size_t nr_stuck;
	size_t stuck_capacity;
};

struct replay {
	struct source source;
	struct source_context *context;
	struct recording recording;
	struct capture_sink *filter; /* matches tasks, CPUs and types, as the module does */
	struct capture_sink sink; /* takes what the filter keeps */
	struct id_map map;
	uint32_t generation; /* of the session's dictionary, whose ids @map has */
	uint64_t shift_ns; /* from the recording's clock to ours */
	uint64_t until_ns; /* of this sweep */
	uint64_t stop_ns;
	size_t next;
};

static struct recording *recording_of(struct capture_sink *sink)
{
	return container_of(sink, struct recording, sink);
}

static int load_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct recording *recording = recording_of(sink);

	recording->waits = xgrow(recording->waits, &recording->waits_capacity,
				 recording->nr_waits + 1, sizeof(*wait));
	recording->waits[recording->nr_waits++] = *wait;
	return 0;
}

static int load_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct recording *recording = recording_of(sink);

	recording->start_ns = recording->start_ns ?: period->start_ns;
	recording->nr_stuck = 0;
	return 0;
}

static int load_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct recording *recording = recording_of(sink);

	recording->stuck = xgrow(recording->stuck, &recording->stuck_capacity,
				 recording->nr_stuck + 1, sizeof(*waiter));
	recording->stuck[recording->nr_stuck++] = *waiter;
	return 0;
}

static int recording_load(struct recording *recording)
{
	const char *path = getenv("REPLAY");
	struct reader *reader;
	long bytes;

	*recording = (struct recording){
		.sink = { .wait = load_wait, .period = load_period, .waiter = load_waiter },
		.capture = capture_new(),
	};
	if (!path) {
		message("set REPLAY to the capture that is to be played");
		return -EINVAL;
	}
	reader = reader_open(recording->capture, path);
	if (!reader)
		return -EBADMSG;
	do {
		bytes = reader_next(reader, &recording->sink);
	} while (bytes > 0);
	reader_close(reader);
	return bytes;
}

static void recording_destroy(struct recording *recording)
{
	capture_free(recording->capture);
	free(recording->waits);
	free(recording->stuck);
}

static struct replay *replay_of(struct source *source)
{
	return container_of(source, struct replay, source);
}

static struct id_map *current_map(struct replay *replay)
{
	if (capture_was_reset(replay->context->capture, &replay->generation))
		id_map_forget(&replay->map);
	replay->map.node = context_node(replay->context);
	return &replay->map;
}

static int emit_wait(struct capture_sink *sink, const struct capture_wait *recorded)
{
	struct replay *replay = container_of(sink, struct replay, sink);
	struct source_context *context = replay->context;
	struct capture_wait wait = *recorded;

	if (wait.wait_ns < context->request.filter.min_wait_ns)
		return 0;
	wait.time_ns += replay->shift_ns;
	wait_visit_ids(&wait, remap_id, current_map(replay));
	if (context_wants(context, WANT_STATS))
		sink_wait(&context->open.sink, &wait);
	return context_wants(context, WANT_WAITS) ? sink_wait(context->sink, &wait) : 0;
}

static int emit_waiter(struct capture_sink *sink, const struct capture_waiter *recorded)
{
	struct replay *replay = container_of(sink, struct replay, sink);
	struct capture_waiter waiter = *recorded;

	waiter.time_ns += replay->shift_ns;
	waiter_visit_ids(&waiter, remap_id, current_map(replay));
	return sink_waiter(&replay->context->open.sink, &waiter);
}

static int replay_start(struct source *source)
{
	struct replay *replay = replay_of(source);

	replay->shift_ns = machine_now_ns() - replay->recording.start_ns;
	replay->stop_ns = UINT64_MAX;
	replay->next = 0;
	return 0;
}

static int replay_stop(struct source *source)
{
	replay_of(source)->stop_ns = machine_now_ns();
	return 0;
}

static void replay_close(struct source *source)
{
	struct replay *replay = replay_of(source);

	filter_sink_free(replay->filter);
	id_map_clear(&replay->map);
	recording_destroy(&replay->recording);
	free(replay);
}

static uint64_t replay_deadline_ns(struct source *source, uint64_t now_ns)
{
	return now_ns + POLL_NS;
}

static int replay_list_waiters(struct source *source, bool thorough)
{
	struct replay *replay = replay_of(source);
	const struct recording *recording = &replay->recording;
	uint64_t now_ns = machine_now_ns() - replay->shift_ns;

	for (size_t i = replay->next; i < recording->nr_waits; i++) {
		const struct capture_wait *wait = &recording->waits[i];
		uint64_t start_ns = wait->time_ns - wait->wait_ns - wait->nested_ns;
		const struct capture_waiter waiter = {
			.site = wait->site,
			.cpu = wait->cpu,
			.time_ns = now_ns,
			.wait_id = i + 1,
			.elapsed_ns = now_ns - start_ns,
		};

		if (start_ns <= now_ns && now_ns < wait->time_ns)
			sink_waiter(replay->filter, &waiter);
	}
	for (size_t i = 0; i < recording->nr_stuck; i++) {
		struct capture_waiter waiter = recording->stuck[i];

		if (waiter.elapsed_ns != CAPTURE_ELAPSED_UNKNOWN) {
			if (now_ns < waiter.time_ns - waiter.elapsed_ns)
				continue;
			waiter.elapsed_ns += now_ns - waiter.time_ns;
		}
		waiter.time_ns = now_ns;
		sink_waiter(replay->filter, &waiter);
	}
	return 0;
}

static int replay_begin_sweep(struct source *source, uint64_t until_ns)
{
	struct replay *replay = replay_of(source);
	uint64_t now_ns = machine_now_ns();

	replay->until_ns = MIN(MIN(until_ns, now_ns), replay->stop_ns);
	return 0;
}

static uint64_t replay_peek_time(struct source *source)
{
	struct replay *replay = replay_of(source);
	uint64_t time_ns;

	if (replay->next == replay->recording.nr_waits)
		return NO_ITEM;
	time_ns = replay->recording.waits[replay->next].time_ns + replay->shift_ns;
	return time_ns <= replay->until_ns ? time_ns : NO_ITEM;
}

static int replay_emit_next(struct source *source)
{
	struct replay *replay = replay_of(source);

	return sink_wait(replay->filter, &replay->recording.waits[replay->next++]);
}

static const struct source_ops replay_ops = {
	.start = replay_start,
	.stop = replay_stop,
	.close = replay_close,
	.deadline_ns = replay_deadline_ns,
	.list_waiters = replay_list_waiters,
	.begin_sweep = replay_begin_sweep,
	.peek_time = replay_peek_time,
	.emit_next = replay_emit_next,
};

int replay_kernel_source_open(struct source_context *context, struct kontend *device)
{
	struct replay *replay = xcalloc(1, sizeof(*replay));
	int err = recording_load(&replay->recording);
	struct filter filter = context->request.filter;

	source_add(context, &replay->source, &replay_ops);
	replay->context = context;
	replay->sink = (struct capture_sink){ .wait = emit_wait, .waiter = emit_waiter };
	/* The module knows no names. */
	filter.nr_locks = 0;
	filter.nr_callers = 0;
	replay->filter = filter_sink_new(replay->recording.capture, &filter, &replay->sink);
	replay->map = (struct id_map){ .from = replay->recording.capture, .to = context->capture };
	context->hook = KONTEND_HOOK_FTRACE;
	context->has_waits = context_wants(context, WANT_WAITS);
	return err;
}

/* Nothing but the functions here looks at the device. */
struct kontend *replay_device_open(enum device_mode mode)
{
	static char device;

	return (struct kontend *)&device;
}

void replay_device_close(struct kontend *device)
{
}

/* The totals are those of the whole recording. */
int replay_module_read_status(struct module_status *status)
{
	struct recording recording;
	int err = recording_load(&recording);

	*status = (struct module_status){
		.info = { .hook = KONTEND_HOOK_FTRACE, .features = KONTEND_FEATURE_TOTALS },
	};
	for (size_t i = 0; i < recording.nr_waits; i++) {
		const struct capture_wait *wait = &recording.waits[i];
		uint8_t type = capture_site(recording.capture, wait->site)->type;
		struct kontend_totals *totals = &status->totals[type];

		totals->count++;
		totals->wait_ns += wait->wait_ns;
		totals->buckets[kontend_bucket(wait->wait_ns)]++;
	}
	recording_destroy(&recording);
	return err;
}
