// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/headline.h"

#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "capture/labels.h"
#include "formats/table_cells.h"
#include "util/alloc.h"
#include "util/units.h"

#define STUCK_NS NS_PER_SECOND

static void append_lost(char **text, const struct summary *summary)
{
	if (summary->lost_events)
		xappendf(text, ", %s event%s lost", format_count(summary->lost_events).text,
			 plural(summary->lost_events));
}

static void append_time(char **text, const struct summary *summary)
{
	const struct stats *totals = &summary->totals;
	uint64_t blocked_ns = totals->wait_ns - totals->spin_ns;
	uint64_t sleep_ns = MIN(summary_sleep_ns(summary), blocked_ns);

	if (summary_is_of_sleeps(summary)) {
		xappendf(text, ": %s asleep", format_duration(sleep_ns).text);
		return;
	}
	xappendf(text, ": %s spinning (%s of CPU time), %s blocked",
		 format_duration(totals->spin_ns).text,
		 format_percent(totals->spin_ns, summary->cpu_time_ns).text,
		 format_duration(blocked_ns - sleep_ns).text);
	if (sleep_ns)
		xappendf(text, ", %s in other sleep", format_duration(sleep_ns).text);
}

static char *waiting_text(const struct summary *summary)
{
	const struct summary_slot *dropped = &summary->dropped;
	char *text = xasprintf("%s on %u CPU%s", format_duration(summary->duration_ns).text,
			       summary->nr_cpus, plural(summary->nr_cpus));

	if (summary->nr_machines > 1)
		xappendf(&text, " of %zu nodes", summary->nr_machines);
	append_time(&text, summary);
	if (dropped->count)
		xappendf(&text, ", %s wait%s (%s) dropped", format_count(dropped->count).text,
			 plural(dropped->count), format_duration(dropped->wait_ns).text);
	else if (!summary->undecided.count)
		xappendf(&text, ", nothing dropped");
	if (summary->undecided.count)
		xappendf(&text, ", %s dropped wait%s (%s) may or may not match",
			 format_count(summary->undecided.count).text,
			 plural(summary->undecided.count),
			 format_duration(summary->undecided.wait_ns).text);
	if (summary->missed)
		xappendf(&text, ", %s missed", format_count(summary->missed).text);
	append_lost(&text, summary);
	if (summary->nr_unfinished)
		xappendf(&text, ", %s unfinished", format_count(summary->nr_unfinished).text);
	return text;
}

char *headline_text(const struct summary *summary)
{
	char *text;

	if (!summary_is_of_workers(summary))
		return waiting_text(summary);
	text = xasprintf("%s of %zu worker%s", format_duration(summary->duration_ns).text,
			 summary->nr_workers, plural(summary->nr_workers));
	append_lost(&text, summary);
	return text;
}

/* "2026-01-02 03:02:10 CET" in local time, with the milliseconds if there are any. */
static char *moment_text(int64_t wall_ns)
{
	time_t seconds = wall_ns / (int64_t)NS_PER_SECOND;
	int milliseconds = wall_ns % (int64_t)NS_PER_SECOND / (int64_t)NS_PER_MS;
	char time[64] = "", zone[64] = "";
	struct tm tm;

	if (localtime_r(&seconds, &tm)) {
		strftime(time, sizeof(time), "%F %T", &tm);
		strftime(zone, sizeof(zone), "%Z", &tm);
	}
	if (milliseconds > 0)
		return xasprintf("%s.%03d %s", time, milliseconds, zone);
	return xasprintf("%s %s", time, zone);
}

char *headline_range(const struct summary *summary)
{
	char *from = moment_text(summary->start_wall_ns), *to = moment_text(summary->end_wall_ns);
	char *text = xasprintf("From %s to %s", from, to);

	free(from);
	free(to);
	return text;
}

char *headline_spin_watch(const struct summary *summary)
{
	const struct kontend_spin_watch *watch = &summary->spin_watch;
	char *text;

	if (!watch->armed_ns && !watch->withheld_ns)
		return NULL;
	text = xasprintf("The spinlock watch was ");
	if (watch->armed_ns)
		xappendf(&text, "armed for %s, between %s and %s from the start%s",
			 format_duration(watch->armed_ns).text,
			 format_duration(watch->start_ns - summary->start_wall_ns).text,
			 format_duration(watch->end_ns - summary->start_wall_ns).text,
			 watch->withheld_ns ? ", and " : ".");
	if (watch->withheld_ns)
		xappendf(&text, "withheld for %s: too costly, or not possible on that machine.",
			 format_duration(watch->withheld_ns).text);
	return text;
}

char *headline_hit(const struct summary *summary, size_t index)
{
	const struct capture *capture = summary->capture;
	const struct summary_hit *hit;
	char *when, *text;

	if (index == summary->nr_hits && summary->nr_more_hits)
		return xasprintf("Triggered %s more time%s",
				 format_count(summary->nr_more_hits).text,
				 plural(summary->nr_more_hits));
	if (index >= summary->nr_hits)
		return NULL;
	hit = &summary->hits[index];
	when = moment_text(hit->wall_ns);
	if (summary_has_several_names(summary))
		xappendf(&when, " on %s",
			 capture_string(capture, capture_node(capture, hit->node)->name));
	text = xasprintf("Triggered at %s: %s", when, hit->text);
	free(when);
	return text;
}

const struct capture_waiter *stuck_waiter(const struct summary *summary)
{
	for (size_t i = 0; i < summary->nr_unfinished; i++) {
		const struct capture_waiter *waiter = &summary->unfinished[i];

		if (capture_site(summary->capture, waiter->site)->type != KONTEND_LOCK_SLEEP)
			return waiter->elapsed_ns >= STUCK_NS ? waiter : NULL;
	}
	return NULL;
}

/* Was a type that only the scheduler shows asked for, and not measured? */
static bool lacks(const struct summary *summary, uint32_t types)
{
	return summary->asked_types & summary->unmeasured_types & KONTEND_SLEEP_TYPES & types;
}

const char *headline_verdict(const struct summary *summary)
{
	if (!stats_is_empty(&summary->totals) || summary->nr_unfinished ||
	    summary_is_of_workers(summary))
		return NULL;
	if (!summary->duration_ns)
		return "No time was measured, so nothing can be said of lock contention.";
	if (summary->undecided.count)
		return "No wait is known to pass the filters, but the dropped ones might.";
	if (summary->asked_types == SLEEP_TYPE && lacks(summary, SLEEP_TYPE))
		return "Nothing can be said of sleeps.";
	if (summary->is_filtered)
		return "No wait passed the filters. That says nothing of the waits that they leave out.";
	if (summary->blind || summary->missed || summary->undivided_ns || summary->hidden)
		return "No waits were seen, but there may have been some that could not be.";
	if (lacks(summary, KONTEND_DEFAULT_TYPES))
		return "No waits were seen, but futexes, file locks and the like were not measured.";
	return "No lock contention was seen.";
}

struct note {
	bool applies;
	const char *text;
};

/* Skip *@skip of the notes that apply, counting it down, and return the next one or NULL. */
static const char *pick_note(const struct note *notes, size_t count, unsigned int *skip)
{
	for (size_t i = 0; i < count; i++) {
		if (notes[i].applies && (*skip)-- == 0)
			return notes[i].text;
	}
	return NULL;
}

static const char *pick_blind_note(uint32_t blind, unsigned int *skip)
{
	const struct note notes[] = {
		{ blind & CAPTURE_BLIND_KERNEL,
		  "The kernel's side is missing: without /dev/kontend, only applications were measured." },
		{ blind & CAPTURE_BLIND_APPLICATION,
		  "Partly blind: an application could not be followed, or damaged its own records." },
		{ blind & KONTEND_BLIND_SPINLOCKS,
		  "Partly blind: with no slow-path hook, a spinlock's first waiter is not seen." },
		{ blind & KONTEND_BLIND_RWSEM_SPINS,
		  "Partly blind: with no hook on rwsems, a writer is not seen while it spins." },
		{ blind & KONTEND_BLIND_SLEEPS,
		  "Partly blind: with no hook on the scheduler, waits were not timed for " LABEL_SLEEP_TYPES
		  ". 'kontend doctor' tells why." },
		{ blind & CAPTURE_BLIND_UNTAUGHT,
		  "Partly blind: in programs that the resident recorder had not been taught, a runtime's locks looked like idling. Each flush teaches it." },
		{ blind & KONTEND_BLIND_CLOCK,
		  "Partly blind: the kernel stopped trusting the clock that timed these waits." },
		{ blind & ~CAPTURE_BLIND_KNOWN,
		  "Partly blind, for a reason that only a newer kontend can name." },
	};

	return pick_note(notes, ARRAY_SIZE(notes), skip);
}

const char *blind_note(uint32_t blind, unsigned int index)
{
	return pick_blind_note(blind, &index);
}

const char *headline_note(const struct summary *summary, unsigned int index)
{
	bool no_kernel = summary->blind & CAPTURE_BLIND_KERNEL;
	bool chose_types = summary->asked_types != KONTEND_DEFAULT_TYPES;
	bool hides_sleeps = !chose_types && (summary->measured_types & SLEEP_TYPE) &&
			    !summary_is_of_sleeps(summary);
	const struct note notes[] = {
		{ lacks(summary, SLEEP_TYPE),
		  "Sleeps on no lock were not recorded; to rank them, record again with --type sleep." },
		{ chose_types && lacks(summary, KONTEND_DEFAULT_TYPES),
		  "Some of the chosen lock types were not recorded; to see them, record again." },
		{ hides_sleeps, "Sleeps on no lock were recorded too; --type sleep ranks them." },
		{ summary->hidden & CAPTURE_HIDDEN_GO,
		  "Go hides its locks from the kernel; its mutex and block profiles show them, through pprof." },
		{ summary->hidden & CAPTURE_HIDDEN_JAVA,
		  "Java hides waits for a ReentrantLock among idle threads; JFR or async-profiler shows them." },
		{ summary->hidden & ~(CAPTURE_HIDDEN_GO | CAPTURE_HIDDEN_JAVA),
		  "A runtime hides its locks, which only a newer kontend can name." },
		{ summary->threads.overflows,
		  "The thread time leaves out threads that found no room; load the module with a larger max_waiters." },
		{ summary->dropped.count && !no_kernel,
		  "Dropped waits are in the totals but in no row; a larger --table-size keeps more." },
		{ summary->dropped.count && (no_kernel || summary->lost_application_events),
		  "An application's dropped waits are in no row; a larger --ring-size keeps more." },
		{ summary->missed, "Missed waits could not be timed, and are in no total." },
		{ summary->lost_events > summary->lost_application_events,
		  "Lost events did not fit in a ring; a larger --ring-size keeps more." },
		{ summary->lost_application_events,
		  "An application's ring lost events, so its intervals and messages are incomplete." },
		{ summary->overlap_ns,
		  "Captures of one machine overlap. Where both saw a thread wait for a lock, the earlier counts." },
		{ summary->undivided_ns,
		  "Without events, a period that an overlap cuts cannot be divided, so its finished waits are left out." },
		{ summary->nr_merged_rows,
		  "To save memory, the lightest threads, locks and stacks were merged. No time is lost; --full keeps them apart." },
	};
	const char *note = pick_blind_note(summary->blind, &index);

	return note ?: pick_note(notes, ARRAY_SIZE(notes), &index);
}

char *summary_remark(const struct summary *summary, size_t index)
{
	const char *note;
	char *text, *wait;

	if (index-- == 0)
		return headline_text(summary);
	for (unsigned int i = 0; (note = headline_note(summary, i)); i++) {
		if (index-- == 0)
			return xasprintf("%s", note);
	}
	if (index >= summary->nr_unfinished)
		return NULL;
	wait = unfinished_text(summary->capture, &summary->unfinished[index]);
	text = xasprintf("Unfinished: %s", wait);
	free(wait);
	return text;
}
