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
#define NEVER UINT64_MAX
/* Conditions are numbered as the options' intervals are, and that on waits comes last. */
#define WAIT_CONDITION MAX_CONDITIONS
#define NR_CONDITIONS (WAIT_CONDITION + 1)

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

	bool saving; /* there was a hit or a request, and what follows it is being gathered */
	uint64_t hit_ns;
	uint64_t longest_ns; /* of the hits in this file */
	uint64_t due_ns; /* when the file is written even if it goes on, or NEVER */
	uint64_t until_ns; /* when it ends, unless a stall goes on */
	bool stalled; /* a wait that is too long was open as the latest period ended */
	uint64_t given_up_ns; /* waits that were too long by then are followed no more */

	uint64_t quiet_until_ns; /* the end of the hold-off */
	uint64_t worst_ns[NR_CONDITIONS]; /* the longest hit of each since the hold-off began */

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

/* Keep the file going until --after has passed since @time_ns, within the limit. */
static void extend(struct trigger *trigger, uint64_t time_ns)
{
	time_ns = MIN(time_ns, trigger->hit_ns + TRIGGER_FOLLOW_NS);
	trigger->until_ns = MAX(trigger->until_ns, time_ns + trigger->options->after_ns);
}

/* See that a file with what happened at @time_ns is written --after later. Frees @reason. */
static void fire(struct trigger *trigger, uint64_t time_ns, char *reason)
{
	if (!trigger->saving) {
		trigger->saving = true;
		trigger->hit_ns = time_ns;
		trigger->due_ns = NEVER;
		trigger->until_ns = 0;
		history_pin(trigger->history, true);
	}
	trigger->due_ns = MIN(trigger->due_ns, time_ns + trigger->options->after_ns);
	extend(trigger, time_ns);
	history_add_note(trigger->history, time_ns, "trigger", reason);
	message("hit: %s", reason);
	free(reason);
}

enum outcome {
	HIT_HELD_OFF,
	HIT_JOINS, /* the file under way has a hit already, and will show this one too */
	HIT_FIRES,
};

/* Account for a hit of @condition that has lasted @ns by @time_ns. */
static enum outcome take_hit(struct trigger *trigger, unsigned int condition, uint64_t time_ns,
			     uint64_t ns)
{
	bool in_hold_off = time_ns < trigger->quiet_until_ns;
	bool is_first = !trigger->longest_ns;

	if (!in_hold_off)
		memset(trigger->worst_ns, 0, sizeof(trigger->worst_ns));
	if (!trigger->saving && ns <= trigger->worst_ns[condition])
		return HIT_HELD_OFF;
	if (is_first || !in_hold_off)
		trigger->quiet_until_ns = time_ns + trigger->options->hold_off_ns;
	trigger->worst_ns[condition] = MAX(trigger->worst_ns[condition], ns);
	trigger->longest_ns = MAX(trigger->longest_ns, ns);
	return is_first ? HIT_FIRES : HIT_JOINS;
}

/* The same, for a hit that will not come up again. Returns true if it fires. */
static bool take_ended_hit(struct trigger *trigger, unsigned int condition, uint64_t time_ns,
			   uint64_t ns)
{
	enum outcome outcome = take_hit(trigger, condition, time_ns, ns);

	trigger->nr_ignored += outcome == HIT_HELD_OFF;
	return outcome == HIT_FIRES;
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
 * Is a wait that had lasted @ns by @time_ns too long, and not one that a file has followed as far
 * as it could? A program's own locks are never listed as open, and so never followed.
 */
static bool is_new_long_wait(const struct trigger *trigger, uint32_t site, uint64_t time_ns,
			     uint64_t ns)
{
	uint64_t limit_ns = trigger->options->wait_ns;

	return ns > limit_ns &&
	       (time_ns > trigger->given_up_ns + (ns - limit_ns) || !trigger->given_up_ns ||
		capture_site(trigger->capture, site)->type == KONTEND_LOCK_USER);
}

static void check_wait(struct trigger *trigger, uint32_t site, uint64_t end_ns, uint64_t ns)
{
	if (is_new_long_wait(trigger, site, end_ns, ns) &&
	    take_ended_hit(trigger, WAIT_CONDITION, end_ns, ns))
		fire(trigger, end_ns, describe_wait(trigger, site, "waited", ns));
}

static int watch_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct trigger *trigger = trigger_of(sink);
	/* The end of a stall must not find the window full of lesser waits. */
	bool is_key = trigger->saving &&
		      wait->wait_ns > MAX(trigger->longest_ns, trigger->options->wait_ns);
	int err = is_key ? history_add_key_wait(trigger->history, wait) :
			   sink_wait(sink->next, wait);

	check_wait(trigger, wait->site, wait->time_ns, wait->wait_ns);
	return err;
}

static int watch_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	trigger_of(sink)->lacks_events = true;
	return sink_loss(sink->next, loss);
}

/* The first condition that the interval meets, or -1. */
static int find_condition(const struct trigger_options *options, const char *name, uint64_t ns)
{
	for (unsigned int i = 0; i < options->nr_intervals; i++) {
		const struct interval_condition *condition = &options->intervals[i];

		if (ns > condition->ns && (!condition->name || !strcmp(condition->name, name)))
			return i;
	}
	return -1;
}

static int watch_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct trigger *trigger = trigger_of(sink);
	int err = sink_annotation(sink->next, annotation);

	if (annotation->kind == ANNOTATION_INTERVAL) {
		const char *name = capture_string(trigger->capture, annotation->name);
		uint64_t ns = annotation->interval.end_ns - annotation->interval.start_ns;
		int condition = find_condition(trigger->options, name, ns);

		if (condition >= 0 && take_ended_hit(trigger, condition, annotation->time_ns, ns))
			fire(trigger, annotation->time_ns,
			     xasprintf("the interval %s took %s", name, format_duration(ns).text));
	}
	return err;
}

static int watch_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct trigger *trigger = trigger_of(sink);
	const struct trigger_options *options = trigger->options;
	uint64_t now_ns = period->end_ns;

	trigger->period = *period;
	trigger->start_ns = trigger->start_ns ?: period->start_ns;
	/* An application may give any time, and must not make us wait for that. */
	trigger->quiet_until_ns = MIN(trigger->quiet_until_ns, now_ns + options->hold_off_ns);
	if (trigger->saving && trigger->hit_ns > now_ns) {
		trigger->hit_ns = now_ns;
		trigger->due_ns = now_ns + options->after_ns;
		trigger->until_ns = trigger->due_ns;
	}
	/* A stall that was open as the last period ended has lasted into this one. */
	if (trigger->stalled)
		extend(trigger, now_ns);
	trigger->stalled = false;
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
	if (is_new_long_wait(trigger, waiter->site, waiter->time_ns, ns)) {
		if (take_hit(trigger, WAIT_CONDITION, now_ns, ns) == HIT_FIRES)
			fire(trigger, now_ns,
			     describe_wait(trigger, waiter->site, "has been waiting", ns));
		trigger->stalled = trigger->saving;
	}
	return sink_waiter(sink->next, waiter);
}

/* A request knows no hold-off, and starts none. */
static void check_signal(struct trigger *trigger)
{
	int number = __atomic_exchange_n(&caught_signal, 0, __ATOMIC_RELAXED);

	if (number)
		fire(trigger, trigger->period.end_ns,
		     xasprintf("%s arrived", number == SIGUSR1 ? "SIGUSR1" : "SIGUSR2"));
}

/* A failure does not end the watch: there may be room again by the next hit. */
static void save(struct trigger *trigger)
{
	const struct capture_node *node = capture_node(trigger->capture, 1);

	if (trigger_files_save(trigger->files, trigger->history,
			       trigger->hit_ns + node->wall_offset_ns, trigger->longest_ns))
		trigger->nr_failed++;
	trigger->due_ns = NEVER;
}

static void end_file(struct trigger *trigger)
{
	save(trigger);
	trigger->nr_saved += trigger_files_end(trigger->files);
	/* A wait that became too long after the hit gets a file of its own. */
	if (trigger->stalled)
		trigger->given_up_ns = trigger->hit_ns;
	trigger->saving = false;
	trigger->stalled = false;
	trigger->longest_ns = 0;
	history_pin(trigger->history, false);
}

static void save_if_due(struct trigger *trigger, uint64_t now_ns)
{
	bool follows = trigger->stalled && now_ns < trigger->hit_ns + TRIGGER_FOLLOW_NS;

	if (!follows && now_ns >= trigger->until_ns) {
		if (trigger->stalled)
			message("the stall goes on, but a file follows it for only %s; 'kontend waiters' shows it now",
				format_duration(TRIGGER_FOLLOW_NS).text);
		end_file(trigger);
	} else if (history_is_full(trigger->history)) {
		message("saving early, as the statistics fill the window; raise --window-size");
		end_file(trigger);
	} else if (now_ns >= trigger->due_ns) {
		/* The machine may not outlive the stall, so what is known is saved now. */
		save(trigger);
		if (follows)
			message("the stall goes on; that file is written again when it ends");
	}
}

/*
 * "Before" counts from where the wait or interval began, as far as that is known ahead. In the
 * hold-off, an open wait fires only once it is worse than the worst.
 */
static uint64_t time_to_keep(const struct trigger *trigger, uint64_t now_ns)
{
	uint64_t length_ns = trigger->options->longest_ns;

	if (now_ns < trigger->quiet_until_ns)
		length_ns = MAX(length_ns, trigger->worst_ns[WAIT_CONDITION]);
	return MAX(trigger->options->before_ns + MIN(length_ns, now_ns), MIN_KEEP_NS);
}

static int end_period(struct capture_sink *sink)
{
	struct trigger *trigger = trigger_of(sink);
	uint64_t now_ns = trigger->period.end_ns;
	int err;

	check_signal(trigger);
	err = sink_period_end(sink->next);
	trigger->lacks_events = false;
	if (trigger->saving)
		save_if_due(trigger, now_ns);
	if (!trigger->saving) {
		uint64_t keep_ns = time_to_keep(trigger, now_ns);

		history_forget(trigger->history, now_ns - MIN(keep_ns, now_ns));
	}
	return err;
}

static void catch_requests(void)
{
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };
	sigset_t requests;

	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	/* Whoever started us may have left them blocked. */
	sigemptyset(&requests);
	sigaddset(&requests, SIGUSR1);
	sigaddset(&requests, SIGUSR2);
	sigprocmask(SIG_UNBLOCK, &requests, NULL);
}

struct trigger *trigger_new(const struct trigger_options *options, const char *pattern)
{
	/* Even in the midst of an incident, the options keep files this far apart. */
	uint64_t spacing_ns = MAX(options->hold_off_ns, options->after_ns + TRIGGER_FOLLOW_NS);
	struct trigger_files *files;
	struct trigger *trigger;

	catch_requests();
	files = trigger_files_new(pattern, options->keep, spacing_ns + TRIGGER_CALM_NS);
	if (!files)
		return NULL;
	trigger = xcalloc(1, sizeof(*trigger));
	trigger->options = options;
	trigger->files = files;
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
	if (!trigger->start_ns)
		return 0;
	check_signal(trigger);
	if (trigger->saving)
		end_file(trigger);
	return trigger->nr_failed ? -EIO : 0;
}

void trigger_print_counts(const struct trigger *trigger)
{
	message("files saved: %s; hits ignored in the hold-off: %s",
		format_count(trigger->nr_saved).text, format_count(trigger->nr_ignored).text);
}
