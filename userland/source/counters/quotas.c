// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/counters/quotas.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "os/clock.h"
#include "os/read_text.h"
#include "source/machine.h"
#include "util/alloc.h"
#include "util/intern.h"
#include "util/units.h"

/* Surveys are at least a second apart, and take at most this fraction of the time. */
#define SURVEY_RATIO 200
#define NR_READINGS 3
/* Further cgroups are logged at the rate of the surveys. */
#define MAX_OPEN 64
#define MAX_WANTED (1U << 16)
#define FILE_BYTES 1024

const struct counter_kind throttled_kind = { "throttled", SCOPE_CGROUP, UNIT_COUNT, true };
const struct counter_kind throttled_ns_kind = { "throttled_ns", SCOPE_CGROUP, UNIT_NS, true };

struct reading {
	uint64_t time_ns; /* 0 if there is none */
	int64_t count;
	int64_t ns;
};

struct group {
	char *path;
	uint64_t id;
	uint64_t survey; /* the last that found it */
	bool is_logged;
	int fd; /* of cpu.stat, if that is read for each sample; else -1 */
	struct reading readings[NR_READINGS]; /* the oldest first */
	struct logged count;
	struct logged ns;
};

struct quotas {
	const char *mount;
	struct intern groups; /* id -> struct group */
	struct intern wanted; /* paths */
	struct intern left_out; /* ids */
	bool wants_all;
	bool has_news; /* some group may be wanted, and not logged yet */
	unsigned int nr_open;
	uint64_t nr_surveys;
	uint64_t survey_ns; /* when the last one began */
	uint64_t next_survey_ns;
	uint64_t newest_id; /* of all the cgroups that surveys have seen; ids only rise */
};

struct quotas *quotas_new(const char *mount)
{
	struct quotas *quotas = xcalloc(1, sizeof(*quotas));

	quotas->mount = mount;
	quotas->groups.value_size = sizeof(struct group);
	return quotas;
}

static void destroy_group(struct quotas *quotas, struct group *group)
{
	if (group->fd >= 0) {
		close(group->fd);
		quotas->nr_open--;
	}
	free(group->path);
}

void quotas_free(struct quotas *quotas)
{
	for (uint32_t i = 0; i < quotas->groups.count; i++)
		destroy_group(quotas, intern_value(&quotas->groups, i));
	intern_clear(&quotas->groups);
	intern_clear(&quotas->wanted);
	intern_clear(&quotas->left_out);
	free(quotas);
}

void quotas_want(struct quotas *quotas, const char *path)
{
	size_t length = strlen(path);
	bool added = path[0] == '/';

	if (quotas->wanted.count >= MAX_WANTED)
		intern_clear(&quotas->wanted);
	while (added) {
		intern_get(&quotas->wanted, path, length, &added);
		quotas->has_news |= added;
		length = MAX((const char *)memrchr(path, '/', length) - path, 1);
	}
}

void quotas_want_all(struct quotas *quotas)
{
	quotas->wants_all = true;
}

void quotas_leave_out(struct quotas *quotas, uint64_t id)
{
	intern_add(&quotas->left_out, &id, sizeof(id));
}

static bool read_throttling(int fd, struct reading *reading)
{
	char text[FILE_BYTES];
	ssize_t length = pread(fd, text, sizeof(text) - 1, 0);
	const char *count, *us;

	text[MAX(length, 0)] = '\0';
	count = strstr(text, "nr_throttled ");
	us = strstr(text, "throttled_usec ");
	if (!count || !us)
		return false;
	reading->time_ns = machine_now_ns();
	reading->count = strtoull(strchr(count, ' '), NULL, 10);
	reading->ns = strtoull(strchr(us, ' '), NULL, 10) * NS_PER_US;
	return true;
}

static int open_stat(const struct quotas *quotas, const char *path)
{
	char *full = xasprintf("%s%s/cpu.stat", quotas->mount, path);
	int fd = open(full, O_RDONLY | O_CLOEXEC);

	free(full);
	return fd;
}

static void survey_group(struct quotas *quotas, const char *path, uint64_t id)
{
	int fd = open_stat(quotas, path);
	struct reading reading;
	struct group *group;
	bool added, is_read;

	if (fd < 0)
		return;
	is_read = read_throttling(fd, &reading);
	close(fd);
	if (!is_read)
		return;
	group = intern_get(&quotas->groups, &id, sizeof(id), &added);
	if (added) {
		*group = (struct group){ .path = xasprintf("%s", path), .id = id, .fd = -1 };
		/* One that was made since the last survey has begun at zero. */
		if (id > quotas->newest_id)
			group->readings[NR_READINGS - 1].time_ns = quotas->survey_ns;
		quotas->has_news = true;
	}
	memmove(group->readings, group->readings + 1, (NR_READINGS - 1) * sizeof(reading));
	group->readings[NR_READINGS - 1] = reading;
	group->survey = quotas->nr_surveys;
}

/* Returns the highest id in the subtree. @path is empty for the mount point. */
static uint64_t survey_tree(struct quotas *quotas, const char *path)
{
	char *full = xasprintf("%s%s", quotas->mount, path), *file = xasprintf("%s/cpu.max", full);
	struct stat status = { 0 };
	const struct dirent *entry;
	DIR *directory = NULL;
	uint64_t newest;
	char quota[2];

	/* Below a cgroup without the controller none has it. With two links it has no children. */
	if ((kontend_read_text(file, quota, sizeof(quota)) > 0 || !*path) && !stat(full, &status)) {
		if (isdigit((unsigned char)quota[0]))
			survey_group(quotas, *path ? path : "/", status.st_ino);
		if (status.st_nlink != 2)
			directory = opendir(full);
	}
	free(file);
	free(full);
	newest = status.st_ino;
	if (!directory)
		return newest;
	while ((entry = readdir(directory))) {
		uint64_t below;
		char *child;

		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		child = xasprintf("%s/%s", path, entry->d_name);
		below = survey_tree(quotas, child);
		newest = MAX(newest, below);
		free(child);
	}
	closedir(directory);
	return newest;
}

bool quotas_survey(struct quotas *quotas)
{
	uint64_t start_ns = machine_now_ns(), cpu_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t newest;

	quotas->nr_surveys++;
	newest = quotas->mount ? survey_tree(quotas, "") : 0;
	cpu_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	quotas->newest_id = MAX(quotas->newest_id, newest);
	quotas->survey_ns = start_ns;
	quotas->next_survey_ns = start_ns + MAX(cpu_ns * SURVEY_RATIO, NS_PER_SECOND);
	return quotas->groups.count;
}

static void begin_if_wanted(struct quotas *quotas, struct group *group)
{
	if (group->is_logged || intern_find(&quotas->left_out, &group->id, sizeof(group->id)))
		return;
	group->is_logged = quotas->wants_all ||
			   intern_find(&quotas->wanted, group->path, strlen(group->path));
	if (!group->is_logged || quotas->nr_open == MAX_OPEN)
		return;
	group->fd = open_stat(quotas, group->path);
	quotas->nr_open += group->fd >= 0;
}

/* A series ignores a reading that is no later than its last. */
static int log_reading(struct group *group, struct sample_writer writer, uint32_t path,
		       const struct reading *reading)
{
	int err;

	writer.now_ns = reading->time_ns;
	err = series_log(&writer, &throttled_kind, group->id, path, &group->count, reading->count);
	return err   ?:
		       series_log(&writer, &throttled_ns_kind, group->id, path, &group->ns,
				  reading->ns);
}

static int log_group(struct group *group, const struct sample_writer *writer, bool is_gone)
{
	uint32_t path = capture_add_text(writer->capture, group->path);
	struct reading now;
	int err = 0;

	for (int i = 0; i < NR_READINGS && !err; i++)
		err = log_reading(group, *writer, path, &group->readings[i]);
	if (!err && !writer->closing && group->fd >= 0 && read_throttling(group->fd, &now))
		err = log_reading(group, *writer, path, &now);
	if (err || !is_gone)
		return err;
	err = series_finish(writer, &throttled_kind, group->id, path, &group->count);
	return err ?: series_finish(writer, &throttled_ns_kind, group->id, path, &group->ns);
}

static void forget_gone(struct quotas *quotas)
{
	struct intern kept = { .value_size = sizeof(struct group) };

	for (uint32_t i = 0; i < quotas->groups.count; i++) {
		struct group *group = intern_value(&quotas->groups, i);

		if (group->survey == quotas->nr_surveys)
			memcpy(intern_get(&kept, &group->id, sizeof(group->id), NULL), group,
			       sizeof(*group));
		else
			destroy_group(quotas, group);
	}
	intern_clear(&quotas->groups);
	quotas->groups = kept;
}

int quotas_sample(struct quotas *quotas, const struct sample_writer *writer)
{
	bool any_gone = false;
	int err = 0;

	if (!writer->closing && writer->now_ns >= quotas->next_survey_ns)
		quotas_survey(quotas);
	for (uint32_t i = 0; i < quotas->groups.count && !err; i++) {
		struct group *group = intern_value(&quotas->groups, i);
		bool is_gone = group->survey != quotas->nr_surveys;

		if (quotas->has_news)
			begin_if_wanted(quotas, group);
		if (group->is_logged)
			err = log_group(group, writer, is_gone);
		any_gone |= is_gone;
	}
	quotas->has_news = false;
	if (any_gone)
		forget_gone(quotas);
	return err;
}
