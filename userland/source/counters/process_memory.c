// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/counters/process_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "source/apps/malloc.h"
#include "source/counters/mappings.h"
#include "names/names.h"
#include "util/alloc.h"
#include "util/message.h"

#define PROCESS_BYTES(name)                            \
	{                                              \
		name, SCOPE_PROCESS, UNIT_BYTES, false \
	}

static const struct counter_kind kinds[] = {
	[MAPPING_ANONYMOUS] = PROCESS_BYTES("mapped_anonymous_bytes"),
	[MAPPING_FILE] = PROCESS_BYTES("mapped_file_bytes"),
	[MAPPING_SHARED] = PROCESS_BYTES("mapped_shared_bytes"),
	[MAPPING_DEVICE] = PROCESS_BYTES("mapped_device_bytes"),
	[MAPPING_DMA_BUF] = PROCESS_BYTES("mapped_dma_buf_bytes"),
	PROCESS_BYTES("malloc_arena_bytes"),
	PROCESS_BYTES("malloc_mapped_bytes"),
	PROCESS_BYTES("malloc_used_bytes"),
	PROCESS_BYTES("malloc_free_bytes"),
	PROCESS_BYTES("malloc_releasable_bytes"),
};

struct expensive_process {
	struct kontend_task task;
	int directory; /* its own in /proc, which the id's next owner does not inherit */
	struct logged logged[ARRAY_SIZE(kinds)];
};

void expensive_destroy(struct expensive *expensive)
{
	while (expensive->count)
		close(expensive->processes[--expensive->count].directory);
	free(expensive->processes);
}

int expensive_list(const struct outlet *outlet, const char *absent)
{
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !err; i++)
		err = outlet_list(outlet, &kinds[i], absent);
	return err;
}

static bool read_mappings(struct expensive *expensive, const struct expensive_process *process,
			  int64_t *bytes)
{
	int fd = openat(process->directory, "maps", O_RDONLY | O_CLOEXEC);
	FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	bool found = maps && mappings_add_up(maps, bytes);

	if (fd < 0 && errno == EACCES && !expensive->warned_denied) {
		message("the mappings of process %u are left out; reading them needs CAP_SYS_PTRACE",
			process->task.pid);
		expensive->warned_denied = true;
	}
	if (maps)
		fclose(maps);
	else if (fd >= 0)
		close(fd);
	return found;
}

/* With no @values, the counters from @first up to @end could not be read. */
static int log_values(const struct outlet *outlet, struct expensive_process *process, size_t first,
		      size_t end, const int64_t *values)
{
	uint32_t task = names_task(outlet->names, &process->task), pid = process->task.pid;
	int err = 0;

	for (size_t i = first; i < end && !err; i++) {
		struct logged *logged = &process->logged[i];

		err = values ? outlet_log(outlet, &kinds[i], pid, task, logged, values[i - first]) :
			       outlet_finish(outlet, &kinds[i], pid, task, logged);
	}
	return err;
}

/* The program takes these itself, at its own pace. */
static int sample_malloc(const struct outlet *outlet, struct expensive_process *process, bool alive)
{
	struct outlet then = *outlet;
	struct app_malloc found;
	int err = 0;

	if (alive && apps_malloc(process->task.pid, &found)) {
		const int64_t values[] = { found.arena_bytes, found.mapped_bytes, found.used_bytes,
					   found.free_bytes, found.releasable_bytes };

		then.now_ns = MIN(found.time_ns, outlet->now_ns);
		err = log_values(&then, process, NR_MAPPING_KINDS, ARRAY_SIZE(kinds), values);
	}
	if (err || !outlet->closing)
		return err;
	return log_values(outlet, process, NR_MAPPING_KINDS, ARRAY_SIZE(kinds), NULL);
}

static int sample_process(struct expensive *expensive, const struct outlet *outlet,
			  struct expensive_process *process)
{
	int64_t bytes[NR_MAPPING_KINDS];
	bool found = read_mappings(expensive, process, bytes);

	return log_values(outlet, process, 0, NR_MAPPING_KINDS, found ? bytes : NULL) ?:
		       sample_malloc(outlet, process, found);
}

int expensive_sample(struct expensive *expensive, const struct outlet *outlet)
{
	int err = 0;

	for (size_t i = 0; i < expensive->count && !err; i++)
		err = sample_process(expensive, outlet, &expensive->processes[i]);
	return err;
}

static struct expensive_process *add_process(struct expensive *expensive, uint32_t pid)
{
	struct expensive_process *process;
	char path[32];
	int directory;

	if (expensive->count == EXPENSIVE_MAX_PROCESSES) {
		if (!expensive->warned_full)
			message("mappings and malloc statistics are sampled for only %d processes at a time; choose fewer with -p",
				EXPENSIVE_MAX_PROCESSES);
		expensive->warned_full = true;
		return NULL;
	}
	snprintf(path, sizeof(path), "/proc/%u", pid);
	directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return NULL;
	expensive->processes = xgrow(expensive->processes, &expensive->capacity,
				     expensive->count + 1, sizeof(*process));
	process = &expensive->processes[expensive->count++];
	*process = (struct expensive_process){ .directory = directory };
	return process;
}

static int close_process(struct expensive *expensive, const struct outlet *outlet,
			 struct expensive_process *process)
{
	struct outlet closing = *outlet;
	int err;

	closing.closing = true;
	err = sample_process(expensive, &closing, process);
	close(process->directory);
	*process = expensive->processes[--expensive->count];
	return err;
}

int expensive_follow(struct expensive *expensive, const struct outlet *outlet,
		     const struct kontend_sample_record *record)
{
	struct expensive_process *process = NULL;
	bool first = record->flags & KONTEND_SAMPLE_FIRST;
	int err = 0;

	for (size_t i = 0; i < expensive->count && !process; i++)
		if (expensive->processes[i].task.pid == record->id)
			process = &expensive->processes[i];
	if (first) {
		/* The closing record of the id's last owner may have been lost. */
		err = process ? close_process(expensive, outlet, process) : 0;
		process = add_process(expensive, record->id);
	}
	if (err || !process)
		return err;
	process->task = record->task;
	if (record->flags & KONTEND_SAMPLE_CLOSING)
		return close_process(expensive, outlet, process);
	return first ? sample_process(expensive, outlet, process) : 0;
}
