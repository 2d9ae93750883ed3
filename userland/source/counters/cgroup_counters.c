// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/counters/cgroup_counters.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "names/cgroups.h"
#include "source/counters/quotas.h"
#include "util/alloc.h"
#include "util/units.h"

#define FILE_BYTES 1024
#define NO_CONTROLLER "the cgroup has no cpu controller"
#define NO_PRESSURE "pressure is not tracked; boot with psi=1"

enum file {
	CPU_STAT,
	CPU_PRESSURE,
	MEMORY_PRESSURE,
	IO_PRESSURE,
	NR_FILES
};

static const char *const file_names[] = { "cpu.stat", "cpu.pressure", "memory.pressure",
					  "io.pressure" };

#define PRESSURE(name) (&(const struct counter_kind){ name, SCOPE_CGROUP, UNIT_NS, true })

/* The number follows @key, on the line that has @line. Times are in microseconds. */
static const struct field {
	const struct counter_kind *kind;
	enum file file;
	const char *line;
	const char *key;
} fields[] = {
	{ &throttled_kind, CPU_STAT, "nr_throttled", " " },
	{ &throttled_ns_kind, CPU_STAT, "throttled_usec", " " },
	{ PRESSURE("cpu_some_ns"), CPU_PRESSURE, "some", "total=" },
	{ PRESSURE("cpu_full_ns"), CPU_PRESSURE, "full", "total=" },
	{ PRESSURE("memory_some_ns"), MEMORY_PRESSURE, "some", "total=" },
	{ PRESSURE("memory_full_ns"), MEMORY_PRESSURE, "full", "total=" },
	{ PRESSURE("io_some_ns"), IO_PRESSURE, "some", "total=" },
	{ PRESSURE("io_full_ns"), IO_PRESSURE, "full", "total=" },
};

struct cgroup {
	char *path;
	uint64_t id;
	int fds[NR_FILES];
	struct logged logged[ARRAY_SIZE(fields)];
};

struct cgroup_counters {
	char *mount; /* or NULL */
	struct cgroup *list;
	size_t count;
	uint32_t provided; /* a bit for each field that some cgroup had when it was added */
	struct quotas *quotas;
	bool has_quotas; /* at the start */
	uint32_t generation; /* of the dictionary whose sites are counted below */
	uint32_t nr_sites;
};

/* Returns a bit for each value that it could read. */
static uint32_t read_values(const struct cgroup *cgroup, int64_t *values)
{
	char texts[NR_FILES][FILE_BYTES];
	uint32_t mask = 0;

	for (int file = 0; file < NR_FILES; file++) {
		ssize_t length = pread(cgroup->fds[file], texts[file], FILE_BYTES - 1, 0);

		texts[file][length > 0 ? length : 0] = '\0';
	}
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const struct field *field = &fields[i];
		const char *line = strstr(texts[field->file], field->line);
		const char *key = line ? strstr(line, field->key) : NULL;

		if (!key)
			continue;
		values[i] = strtoull(key + strlen(field->key), NULL, 10) *
			    (field->kind->unit == UNIT_NS ? NS_PER_US : 1);
		mask |= 1U << i;
	}
	return mask;
}

struct cgroup_counters *cgroup_counters_new(void)
{
	struct cgroup_counters *cgroups = xcalloc(1, sizeof(*cgroups));

	cgroups->mount = cgroups_find_mount();
	cgroups->quotas = quotas_new(cgroups->mount);
	return cgroups;
}

void cgroup_counters_free(struct cgroup_counters *cgroups)
{
	for (size_t i = 0; i < cgroups->count; i++) {
		for (int file = 0; file < NR_FILES; file++)
			if (cgroups->list[i].fds[file] >= 0)
				close(cgroups->list[i].fds[file]);
		free(cgroups->list[i].path);
	}
	free(cgroups->list);
	quotas_free(cgroups->quotas);
	free(cgroups->mount);
	free(cgroups);
}

static void add_directory(struct cgroup_counters *cgroups, int directory, const char *path)
{
	int64_t values[ARRAY_SIZE(fields)];
	struct cgroup *cgroup;
	struct stat status;

	if (fstat(directory, &status))
		return;
	for (size_t i = 0; i < cgroups->count; i++)
		if (cgroups->list[i].id == status.st_ino)
			return;
	cgroups->list = xreallocarray(cgroups->list, cgroups->count + 1, sizeof(*cgroup));
	cgroup = &cgroups->list[cgroups->count++];
	*cgroup = (struct cgroup){ .path = xasprintf("%s", path), .id = status.st_ino };
	for (int file = 0; file < NR_FILES; file++)
		cgroup->fds[file] = openat(directory, file_names[file], O_RDONLY | O_CLOEXEC);
	cgroups->provided |= read_values(cgroup, values);
	quotas_leave_out(cgroups->quotas, cgroup->id);
	quotas_want(cgroups->quotas, path);
}

void cgroup_counters_add(struct cgroup_counters *cgroups, const char *path)
{
	char *full;
	int directory;

	if (!cgroups->mount || path[0] != '/')
		return;
	full = xasprintf("%s%s", cgroups->mount, path);
	directory = open(full, O_PATH | O_DIRECTORY | O_CLOEXEC);
	free(full);
	if (directory < 0)
		return;
	add_directory(cgroups, directory, path);
	close(directory);
}

void cgroup_counters_add_quotas(struct cgroup_counters *cgroups)
{
	quotas_want_all(cgroups->quotas);
}

void cgroup_counters_add_waits(struct cgroup_counters *cgroups, const struct capture *capture)
{
	if (capture_was_reset(capture, &cgroups->generation))
		cgroups->nr_sites = 0;
	while (cgroups->nr_sites < capture_count(capture, CAPTURE_SITE)) {
		const struct capture_site *site = capture_site(capture, cgroups->nr_sites++);
		const uint32_t paths[] = { capture_task(capture, site->waiter)->cgroup,
					   capture_task(capture, site->holder)->cgroup,
					   site->throttled_by };

		for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
			quotas_want(cgroups->quotas, capture_string(capture, paths[i]));
	}
}

void cgroup_counters_start(struct cgroup_counters *cgroups)
{
	cgroups->has_quotas = quotas_survey(cgroups->quotas);
}

void cgroup_counters_stop(struct cgroup_counters *cgroups)
{
	quotas_survey(cgroups->quotas);
}

static const char *why_absent(const struct cgroup_counters *cgroups, size_t index)
{
	bool is_throttling = fields[index].file == CPU_STAT;

	if ((cgroups->provided & 1U << index) || (is_throttling && cgroups->has_quotas))
		return NULL;
	if (is_throttling ? cgroups_v1_has("cpu") : !cgroups->count && cgroups_are_v1())
		return "this machine uses cgroup v1, and only version 2 is read";
	if (!cgroups->mount)
		return "the cgroup2 file system is not mounted";
	if (!cgroups->count)
		return "the target's cgroup is not visible from here";
	return is_throttling ? NO_CONTROLLER : NO_PRESSURE;
}

int cgroup_counters_list(const struct cgroup_counters *cgroups, const struct sample_writer *writer)
{
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields) && !err; i++)
		err = series_list(writer, fields[i].kind, why_absent(cgroups, i));
	return err;
}

int cgroup_counters_sample(struct cgroup_counters *cgroups, const struct sample_writer *writer)
{
	int err = 0;

	for (size_t index = 0; index < cgroups->count; index++) {
		struct cgroup *cgroup = &cgroups->list[index];
		uint32_t path = capture_add_text(writer->capture, cgroup->path);
		int64_t values[ARRAY_SIZE(fields)];
		uint32_t mask = read_values(cgroup, values) & cgroups->provided;

		for (size_t i = 0; i < ARRAY_SIZE(fields) && !err; i++) {
			const struct counter_kind *kind = fields[i].kind;
			struct logged *logged = &cgroup->logged[i];

			if (mask & 1U << i)
				err = series_log(writer, kind, cgroup->id, path, logged, values[i]);
			else
				err = series_finish(writer, kind, cgroup->id, path, logged);
		}
	}
	return err ?: quotas_sample(cgroups->quotas, writer);
}

int cgroup_counters_catch_up(struct cgroup_counters *cgroups, const struct sample_writer *writer)
{
	return quotas_sample(cgroups->quotas, writer);
}
