// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/filter_tally.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/labels.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/nearest.h"
#include "util/units.h"

/* Of each kind, this many are remembered to be offered. */
#define MAX_NAMES 10000

static const char *const option_names[NR_ITEM_KINDS] = {
	[ITEM_PID] = "-p",	[ITEM_TID] = "--tid",	[ITEM_CGROUP] = "--cgroup",
	[ITEM_TYPE] = "--type", [ITEM_LOCK] = "--lock", [ITEM_CALLER] = "--caller",
};

void filter_tally_init(struct filter_tally *tally, const struct filter *filter)
{
	*tally = (struct filter_tally){ .filter = *filter };
	filter_items_init(&tally->items, filter);
}

void filter_tally_destroy(struct filter_tally *tally)
{
	filter_items_destroy(&tally->items);
	for (size_t i = 0; i < NR_ITEM_KINDS; i++)
		intern_clear(&tally->names[i]);
}

/* A source has refused a cgroup that is not there. */
static bool exists_now(const struct filter_item *item)
{
	pid_t id = item->number;

	if (item->kind == ITEM_PID)
		return !tgkill(id, id, 0) || errno == EPERM;
	if (item->kind == ITEM_TID)
		return getpgid(id) >= 0;
	return item->kind == ITEM_CGROUP;
}

void filter_tally_start(struct filter_tally *tally, unsigned int parts)
{
	tally->at_source = tally->items.parts & ~parts;
	tally->unexplained = true;
	for (size_t i = 0; i < tally->items.count; i++) {
		struct filter_item *item = &tally->items.items[i];

		item->exists |= (item->part & tally->at_source) && exists_now(item);
	}
}

static void add_name(struct filter_tally *tally, enum item_kind kind, const char *name)
{
	if (*name && tally->names[kind].count < MAX_NAMES)
		intern_add(&tally->names[kind], name, strlen(name));
}

static void add_task_names(struct filter_tally *tally, const struct filter_subject *subject)
{
	const struct capture_task *task = capture_task(subject->capture, subject->task);
	char *process = task_label(subject->capture, task->process_comm ?: task->comm, task->pid);
	char *thread = task_label(subject->capture, task->comm, task->tid);

	add_name(tally, ITEM_PID, process);
	add_name(tally, ITEM_TID, thread);
	free(process);
	free(thread);
}

/* What a source has filtered shows none of the names that the user might have meant. */
static void add_names(struct filter_tally *tally, const struct filter_subject *subject)
{
	unsigned int parts = tally->items.parts & subject->parts & ~tally->at_source;

	if ((parts & FILTER_TASK) && subject->task)
		add_task_names(tally, subject);
	if (parts & FILTER_CGROUP)
		add_name(tally, ITEM_CGROUP, capture_string(subject->capture, subject->cgroup));
	if (parts & FILTER_TYPE)
		add_name(tally, ITEM_TYPE, lock_type_name(subject->type));
	if (parts & FILTER_LOCK)
		add_name(tally, ITEM_LOCK, subject->lock);
	if (parts & FILTER_CALLER)
		add_name(tally, ITEM_CALLER, subject->caller);
}

void filter_tally_add(struct filter_tally *tally, const struct filter_subject *subject)
{
	unsigned int failed = filter_items_fail(&tally->items, subject);
	bool is_wait = subject->parts & FILTER_TYPE;

	tally->any_wait |= is_wait;
	if (!(failed & (FILTER_TASK | FILTER_CGROUP)) && subject->task)
		tally->sums.task_matches++;
	/* If a source passed what lacks the details to show why, any item may be the reason. */
	for (size_t i = 0; i < tally->items.count && (is_wait || subject->task); i++) {
		if (tally->items.items[i].part & failed & tally->at_source)
			tally->items.items[i].matched = true;
	}
	add_names(tally, subject);
}

void filter_tally_add_cpu(struct filter_tally *tally, uint64_t cpu)
{
	if (cpu < KONTEND_MAX_CPUS)
		tally->cpus[cpu / 64] |= 1ULL << cpu % 64;
}

static size_t count_matched(const struct filter_tally *tally)
{
	size_t count = 0;

	for (size_t i = 0; i < tally->items.count; i++)
		count += tally->items.items[i].matched;
	return count;
}

static bool any_cpu_matched(const struct filter_tally *tally)
{
	for (size_t i = 0; i < ARRAY_SIZE(tally->cpus); i++) {
		if (tally->cpus[i] & tally->filter.cpu_mask[i])
			return true;
	}
	return false;
}

static bool any_item_missed(const struct filter_tally *tally)
{
	return count_matched(tally) < tally->items.count ||
	       (tally->filter.has_cpus && !any_cpu_matched(tally));
}

static bool parts_exclude_each_other(const struct filter_tally *tally)
{
	return tally->any_wait && !tally->any_passed &&
	       __builtin_popcount(tally->items.parts) + tally->filter.has_cpus > 1;
}

bool filter_tally_missed(const struct filter_tally *tally)
{
	return any_item_missed(tally) || parts_exclude_each_other(tally);
}

/* "0-3,8" for the CPUs in @mask but not in @except, which may be NULL; or NULL for none. */
static char *cpu_list(const uint64_t *mask, const uint64_t *except)
{
	unsigned int first = 0;
	char *list = NULL;

	for (unsigned int cpu = 0; cpu <= KONTEND_MAX_CPUS; cpu++) {
		if (cpu_mask_has(mask, cpu) && !(except && cpu_mask_has(except, cpu)))
			continue;
		if (first < cpu)
			xappendf(&list, "%s%u", list ? "," : "", first);
		if (first + 1 < cpu)
			xappendf(&list, "-%u", cpu - 1);
		first = cpu + 1;
	}
	return list;
}

static void explain_cpus(const struct filter_tally *tally)
{
	char *missed = cpu_list(tally->filter.cpu_mask, tally->cpus);
	char *others = cpu_list(tally->cpus, tally->filter.cpu_mask);

	if (missed)
		message("nothing matches -C %s%s%s", missed, others ? "; nearest: " : "",
			others ?: "");
	free(missed);
	free(others);
}

static bool is_thread(const struct filter_tally *tally, const struct filter_item *item)
{
	const struct intern *threads = &tally->names[ITEM_TID];

	if (item->part & tally->at_source)
		return getpgid(item->number) >= 0;
	for (uint32_t i = 0; i < threads->count; i++) {
		const char *slash = strrchr(intern_key(threads, i, NULL), '/');

		if (slash && !strcmp(slash + 1, item->text))
			return true;
	}
	return false;
}

static void explain_item(const struct filter_tally *tally, const struct filter_item *item)
{
	char *nearest;

	if (item->exists) {
		message("note: %s %s exists, but had no waits to report", option_names[item->kind],
			item->text);
		return;
	}
	if (item->kind == ITEM_PID && is_thread(tally, item)) {
		message("nothing matches -p %s, which is a thread; use --tid", item->text);
		return;
	}
	nearest = nearest_names(item->pattern.bare ?: item->text, &tally->names[item->kind]);
	message("nothing matches %s %s%s%s", option_names[item->kind], item->text,
		nearest ? "; nearest: " : "", nearest ?: "");
	free(nearest);
}

/* When nothing at all has arrived, no one item can be blamed. */
static void explain_whole(const struct filter_tally *tally)
{
	char *cpus = cpu_list(tally->filter.cpu_mask, NULL), *text = NULL;

	for (size_t i = 0; i < tally->items.count; i++)
		xappendf(&text, " %s %s", option_names[tally->items.items[i].kind],
			 tally->items.items[i].text);
	if (cpus)
		xappendf(&text, " -C %s", cpus);
	if (text && tally->filter.min_wait_ns)
		xappendf(&text, " --min-wait %s", format_duration(tally->filter.min_wait_ns).text);
	if (text)
		message("nothing matches%s", text);
	free(cpus);
	free(text);
}

static void explain_parts(const struct filter_tally *tally)
{
	for (size_t i = 0; i < tally->items.count; i++) {
		if (!tally->items.items[i].matched)
			explain_item(tally, &tally->items.items[i]);
	}
	explain_cpus(tally);
	if (!any_item_missed(tally) && parts_exclude_each_other(tally))
		message("nothing matches all the filters at once, though each matches alone; leave one out");
}

static bool chooses_only_tasks(const struct filter_tally *tally)
{
	return (tally->at_source == FILTER_TASK || tally->at_source == FILTER_CGROUP) &&
	       tally->items.parts == tally->at_source && !tally->filter.has_cpus &&
	       !tally->filter.min_wait_ns;
}

void filter_tally_explain(struct filter_tally *tally)
{
	const struct tally_sums *sums = &tally->sums;

	if (!tally->unexplained)
		return;
	tally->unexplained = false;
	if (tally->any_wait || count_matched(tally) || any_cpu_matched(tally) ||
	    tally->names[ITEM_TID].count || tally->names[ITEM_CGROUP].count ||
	    chooses_only_tasks(tally))
		explain_parts(tally);
	else
		explain_whole(tally);
	if (sums->undecided_count || sums->undecided_wait_ns)
		message("note: the figures leave out %s dropped or merged wait%s (%s) that may or may not match the filters; a larger --table-size or --ring-size keeps more",
			format_count(sums->undecided_count).text, plural(sums->undecided_count),
			format_duration(sums->undecided_wait_ns).text);
}
