// SPDX-License-Identifier: GPL-2.0-or-later
#include "trigger/trigger.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "stages/history.h"
#include "trigger/files.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

/* In overwrite mode the sampler repeats every value this often, so each file has them all. */
#define MIN_KEEP_NS NS_PER_SECOND

/* A stage in front of the history, which looks for hits in what passes. */
struct trigger {
	struct capture_sink sink;
	struct capture *capture;
	const struct trigger_options *options;
	struct history *history;
	struct trigger_files *files;

	struct capture_period period; /* the latest */
	uint64_t start_ns; /* of the first */
	bool lacks_events; /* this period's rows may count waits that no event showed */

	bool saving; /* there was a hit, and what follows it is being gathered */
	uint64_t hit_ns;
	uint64_t quiet_until_ns;
	uint64_t saved_until_ns; /* the end of the last file */

	uint64_t nr_saved;
	uint64_t nr_failed;
	uint64_t nr_ignored;
};

static int caught_signal;

static void note_signal(int number)
{
	__atomic_store_n(&caught_signal, number, __ATOMIC_RELAXED);
}

static struct trigger *trigger_of(struct capture_sink *sink)
{
	return container_of(sink, struct trigger, sink);
}

/* Would a hit at @time_ns start a file? One that the file under way will show needs none. */
static bool is_armed(const struct trigger *trigger, uint64_t time_ns)
{
	return !trigger->saving && time_ns >= trigger->quiet_until_ns;
}

/* The same, for a hit that will not come up again. */
static bool admits(struct trigger *trigger, uint64_t time_ns)
{
	bool armed = is_armed(trigger, time_ns);

	trigger->nr_ignored += !armed && !trigger->saving;
	return armed;
}

/* Frees @reason. */
static void fire(struct trigger *trigger, uint64_t time_ns, char *reason)
{
	trigger->saving = true;
	trigger->hit_ns = time_ns;
	trigger->quiet_until_ns = time_ns + trigger->options->hold_off_ns;
	history_pin(trigger->history, true);
	history_add_note(trigger->history, time_ns, "trigger", reason);
	message("hit: %s", reason);
	free(reason);
}

static char *describe_wait(const struct trigger *trigger, uint32_t site_id, const char *verb,
			   uint64_t ns)
{
	const struct capture *capture = trigger->capture;
	const struct capture_site *site = capture_site(capture, site_id);
	const struct capture_task *task = capture_task(capture, site->waiter);

	return xasprintf("%s/%u %s %s for %.*s",
			 site->waiter ? capture_string(capture, task->comm) : "interrupt",
			 task->tid, verb, format_duration(ns).text, KONTEND_MAX_NAME_BYTES,
			 capture_string(capture, capture_lock(capture, site->lock)->name));
}

/*
 * Is a wait that had lasted @ns by @time_ns too long, and not yet saved? It was saved if the last
 * file listed it as open and too long. A program's own locks are never listed so.
 */
static bool is_new_long_wait(const struct trigger *trigger, uint32_t site, uint64_t time_ns,
			     uint64_t ns)
{
	uint64_t limit_ns = trigger->options->wait_ns;

	return ns > limit_ns &&
	       (time_ns > trigger->saved_until_ns + (ns - limit_ns) || !trigger->saved_until_ns ||
		capture_site(trigger->capture, site)->type == KONTEND_LOCK_USER);
}

static void check_wait(struct trigger *trigger, uint32_t site, uint64_t end_ns, uint64_t ns)
{
	if (is_new_long_wait(trigger, site, end_ns, ns) && admits(trigger, end_ns))
		fire(trigger, end_ns, describe_wait(trigger, site, "waited", ns));
}

static int watch_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	int err = sink_wait(sink->next, wait);

	check_wait(trigger_of(sink), wait->site, wait->time_ns, wait->wait_ns);
	return err;
}

static int watch_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	trigger_of(sink)->lacks_events = true;
	return sink_loss(sink->next, loss);
}

static bool is_long_interval(const struct trigger_options *options, const char *name, uint64_t ns)
{
	for (unsigned int i = 0; i < options->nr_intervals; i++) {
		const struct interval_condition *condition = &options->intervals[i];

		if (ns > condition->ns && (!condition->name || !strcmp(condition->name, name)))
			return true;
	}
	return false;
}

static int watch_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct trigger *trigger = trigger_of(sink);
	int err = sink_annotation(sink->next, annotation);

	if (annotation->kind == ANNOTATION_INTERVAL) {
		const char *name = capture_string(trigger->capture, annotation->name);
		uint64_t ns = annotation->interval.end_ns - annotation->interval.start_ns;

		if (is_long_interval(trigger->options, name, ns) &&
		    admits(trigger, annotation->time_ns))
			fire(trigger, annotation->time_ns,
			     xasprintf("the interval %s took %s", name, format_duration(ns).text));
	}
	return err;
}

static int watch_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct trigger *trigger = trigger_of(sink);

	trigger->period = *period;
	trigger->start_ns = trigger->start_ns ?: period->start_ns;
	/* An application may give any time, and must not make us wait for that. */
	if (trigger->saving && trigger->hit_ns > period->end_ns) {
		trigger->hit_ns = period->end_ns;
		trigger->quiet_until_ns = period->end_ns + trigger->options->hold_off_ns;
	}
	return sink_period(sink->next, period);
}

static int watch_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct trigger *trigger = trigger_of(sink);

	if (trigger->lacks_events)
		check_wait(trigger, row->site, trigger->period.end_ns, row->stats.max_ns);
	return sink_row(sink->next, row);
}

static int watch_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct trigger *trigger = trigger_of(sink);
	uint64_t now_ns = trigger->period.end_ns, ns = waiter->elapsed_ns;

	/* It began before the module looked, and so before we did. */
	if (ns == CAPTURE_ELAPSED_UNKNOWN)
		ns = waiter->time_ns - MIN(trigger->start_ns, waiter->time_ns);
	if (is_new_long_wait(trigger, waiter->site, waiter->time_ns, ns) &&
	    is_armed(trigger, now_ns))
		fire(trigger, now_ns, describe_wait(trigger, waiter->site, "has been waiting", ns));
	return sink_waiter(sink->next, waiter);
}

static void check_signal(struct trigger *trigger)
{
	int number = __atomic_exchange_n(&caught_signal, 0, __ATOMIC_RELAXED);
	const char *name = number == SIGUSR1 ? "SIGUSR1" : "SIGUSR2";
	uint64_t now_ns = trigger->period.end_ns;

	if (number && admits(trigger, now_ns))
		fire(trigger, now_ns, xasprintf("%s arrived", name));
	else if (number && !trigger->saving)
		message("%s is ignored, as the hold-off lasts %s more; send it again then", name,
			format_duration(trigger->quiet_until_ns - now_ns).text);
}

/* A failure does not end the watch: there may be room again by the next hit. */
static void save(struct trigger *trigger)
{
	const struct capture_node *node = capture_node(trigger->capture, 1);

	if (trigger_files_save(trigger->files, trigger->history,
			       trigger->hit_ns + node->wall_offset_ns))
		trigger->nr_failed++;
	else
		trigger->nr_saved++;
	trigger->saving = false;
	trigger->saved_until_ns = trigger->period.end_ns;
	history_pin(trigger->history, false);
}

static int end_period(struct capture_sink *sink)
{
	struct trigger *trigger = trigger_of(sink);
	const struct trigger_options *options = trigger->options;
	uint64_t now_ns = trigger->period.end_ns;
	/* "Before" counts from where the wait or interval began, as far as that is known ahead. */
	uint64_t keep_ns = MAX(options->before_ns + options->longest_ns, MIN_KEEP_NS);
	int err;

	check_signal(trigger);
	err = sink_period_end(sink->next);
	trigger->lacks_events = false;
	if (trigger->saving && now_ns >= trigger->hit_ns + options->after_ns) {
		save(trigger);
	} else if (trigger->saving && history_is_full(trigger->history)) {
		message("saving early, as the statistics fill the window; raise --window-size");
		save(trigger);
	}
	if (!trigger->saving)
		history_forget(trigger->history, now_ns - MIN(keep_ns, now_ns));
	return err;
}

struct trigger *trigger_new(const struct trigger_options *options, const char *pattern)
{
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };
	struct trigger_files *files = trigger_files_new(pattern, options->keep);
	struct trigger *trigger;

	if (!files)
		return NULL;
	trigger = xcalloc(1, sizeof(*trigger));
	trigger->options = options;
	trigger->files = files;

	sigaction(SIGUSR1, &action, NULL);
	if (options->on_sigusr2)
		sigaction(SIGUSR2, &action, NULL);
	return trigger;
}

void trigger_free(struct trigger *trigger)
{
	if (trigger->history)
		history_free(trigger->history);
	trigger_files_free(trigger->files);
	free(trigger);
}

struct capture_sink *trigger_start(struct trigger *trigger, struct capture *capture)
{
	trigger->capture = capture;
	trigger->history = history_new(capture, trigger->options->window_bytes);
	trigger->sink = (struct capture_sink){
		.next = history_sink(trigger->history),
		.wait = watch_wait,
		.loss = watch_loss,
		.annotation = watch_annotation,
		.period = watch_period,
		.row = watch_row,
		.waiter = watch_waiter,
		.period_end = end_period,
	};
	return &trigger->sink;
}

int trigger_finish(struct trigger *trigger)
{
	if (trigger->saving && trigger->start_ns)
		save(trigger);
	return trigger->nr_failed ? -EIO : 0;
}

void trigger_print_counts(const struct trigger *trigger)
{
	message("files saved: %s; hits ignored in the hold-off: %s",
		format_count(trigger->nr_saved).text, format_count(trigger->nr_ignored).text);
}
