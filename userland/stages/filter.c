// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/filter.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "capture/labels.h"
#include "util/alloc.h"
#include "util/list.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

enum verdict {
	UNDECIDED,
	KEEP,
	DISCARD
};

struct filter_sink {
	struct capture_sink sink;
	const struct capture *capture;
	struct filter filter;
	uint8_t *verdicts; /* by site */
	size_t nr_verdicts;
};

static bool has_parts(const char *name, const char *parts, size_t length)
{
	for (;;) {
		if (!strncmp(name, parts, length) && strchr(".+[", name[length]))
			return true;
		name = strchr(name, '.');
		if (!name)
			return false;
		name++;
	}
}

/* @patterns is a list as described in struct filter. */
static bool name_matches(const char *patterns, const char *name)
{
	bool matches = !strcmp(patterns, name);
	const char *item;
	size_t length;

	while (!matches && next_list_item(&patterns, &item, &length)) {
		char *pattern = xasprintf("%.*s", (int)length, item);

		matches = length && (has_parts(name, item, length) || !fnmatch(pattern, name, 0));
		free(pattern);
	}
	return matches;
}

static bool label_matches(const struct capture *capture, enum key key, uint32_t site,
			  const char *const *patterns, uint32_t nr_patterns)
{
	bool matches = false;
	char *label;

	if (!nr_patterns)
		return true;
	label = key_label(capture, key, site, 0);
	for (uint32_t i = 0; i < nr_patterns && !matches; i++)
		matches = name_matches(patterns[i], label);
	free(label);
	return matches;
}

static bool has_id(const uint32_t *ids, uint32_t nr_ids, uint32_t id)
{
	for (uint32_t i = 0; i < nr_ids; i++) {
		if (ids[i] == id)
			return true;
	}
	return false;
}

/* What follows the directory @top in @path, or NULL if @path is not in or below it. */
static const char *below(const char *path, const char *top)
{
	size_t length;

	path += strspn(path, "/");
	top += strspn(top, "/");
	for (length = strlen(top); length && top[length - 1] == '/';)
		length--;
	if (strncmp(path, top, length) != 0 || (length && path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

static bool cgroup_matches(const struct capture *capture, const struct filter *filter,
			   uint32_t path)
{
	return !filter->cgroup ||
	       (path && below(capture_string(capture, path),
			      below(filter->cgroup, CGROUP_MOUNT) ?: filter->cgroup));
}

static bool cpu_matches(const struct filter *filter, uint64_t cpu)
{
	return !filter->has_cpus ||
	       (cpu < KONTEND_MAX_CPUS && filter->cpu_mask[cpu / 64] >> cpu % 64 & 1);
}

static bool task_matches(const struct capture *capture, const struct filter *filter, uint32_t id)
{
	const struct capture_task *task = capture_task(capture, id);

	if ((filter->nr_pids || filter->nr_tids) &&
	    !(id && (has_id(filter->pids, filter->nr_pids, task->pid) ||
		     has_id(filter->tids, filter->nr_tids, task->tid))))
		return false;
	return cgroup_matches(capture, filter, task->cgroup);
}

static bool site_matches(const struct capture *capture, const struct filter *filter, uint32_t id)
{
	const struct capture_site *site = capture_site(capture, id);

	return (!filter->type_mask || filter->type_mask >> site->type & 1) &&
	       task_matches(capture, filter, site->waiter) &&
	       label_matches(capture, KEY_LOCK, id, filter->locks, filter->nr_locks) &&
	       label_matches(capture, KEY_CALLER, id, filter->callers, filter->nr_callers);
}

static struct filter_sink *self_of(struct capture_sink *sink)
{
	return container_of(sink, struct filter_sink, sink);
}

static bool matches(struct filter_sink *self, uint32_t site, uint32_t cpu)
{
	const struct filter *filter = &self->filter;

	if (!cpu_matches(filter, cpu))
		return false;
	if (site >= self->nr_verdicts)
		self->verdicts = xgrow(self->verdicts, &self->nr_verdicts, site + 1, 1);
	if (self->verdicts[site] == UNDECIDED)
		self->verdicts[site] = site_matches(self->capture, filter, site) ? KEEP : DISCARD;
	return self->verdicts[site] == KEEP;
}

static int filter_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct filter_sink *self = self_of(sink);

	return matches(self, wait->site, wait->cpu) ? sink_wait(sink->next, wait) : 0;
}

static int filter_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct filter_sink *self = self_of(sink);

	return matches(self, row->site, row->cpu) ? sink_row(sink->next, row) : 0;
}

static int filter_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct filter_sink *self = self_of(sink);

	return matches(self, waiter->site, waiter->cpu) ? sink_waiter(sink->next, waiter) : 0;
}

static int filter_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct filter_sink *self = self_of(sink);

	/* An interval may have run on any CPU before the one that it ended on. */
	if (annotation->kind != ANNOTATION_INTERVAL && !cpu_matches(&self->filter, annotation->cpu))
		return 0;
	return task_matches(self->capture, &self->filter, annotation->task) ?
		       sink_annotation(sink->next, annotation) :
		       0;
}

static int filter_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	struct filter_sink *self = self_of(sink);

	return task_matches(self->capture, &self->filter, timer->task) ?
		       sink_timer(sink->next, timer) :
		       0;
}

static bool sample_matches(const struct filter_sink *self, const struct capture_sample *sample)
{
	switch (sample->scope) {
	case SCOPE_THREAD:
	case SCOPE_PROCESS:
		return task_matches(self->capture, &self->filter, sample->subject);
	case SCOPE_CPU:
		return cpu_matches(&self->filter, sample->id);
	case SCOPE_CGROUP:
		return cgroup_matches(self->capture, &self->filter, sample->subject);
	default:
		return true;
	}
}

static int filter_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	return sample_matches(self_of(sink), sample) ? sink_sample(sink->next, sample) : 0;
}

struct capture_sink *filter_sink_new(const struct capture *capture, const struct filter *filter,
				     struct capture_sink *next)
{
	struct filter_sink *self = xcalloc(1, sizeof(*self));

	self->sink = (struct capture_sink){
		.next = next,
		/* A source need not decode the events that nobody wants. */
		.wait = sink_taking(next, wait) ? filter_wait : NULL,
		.row = filter_row,
		.waiter = filter_waiter,
		.annotation = sink_taking(next, annotation) ? filter_annotation : NULL,
		.timer = sink_taking(next, timer) ? filter_timer : NULL,
		.sample = sink_taking(next, sample) ? filter_sample : NULL,
	};
	self->capture = capture;
	self->filter = *filter;
	return &self->sink;
}

void filter_sink_free(struct capture_sink *sink)
{
	if (!sink)
		return;
	free(self_of(sink)->verdicts);
	free(self_of(sink));
}
