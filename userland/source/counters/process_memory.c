// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/counters/process_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "source/apps/malloc.h"
#include "source/counters/mappings.h"
#include "names/mmap_lock.h"
#include "names/names.h"
#include "util/alloc.h"
#include "util/message.h"

/* The rings are not read meanwhile, and the next sample is soon due anyway. */
#define PATIENCE_MS 50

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

struct followed_process {
	struct kontend_task task;
	int directory; /* its own in /proc, which the id's next owner does not inherit */
	struct logged logged[ARRAY_SIZE(kinds)];
};

void process_memory_destroy(struct process_memory *memory)
{
	while (memory->count)
		close(memory->processes[--memory->count].directory);
	free(memory->processes);
}

int process_memory_list(const struct sample_writer *writer, const char *absent)
{
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds) && !err; i++)
		err = series_list(writer, &kinds[i], absent);
	return err;
}

static void explain_unread(struct process_memory *memory, uint32_t pid, int error)
{
	if (error == EACCES && !memory->warned_denied) {
		message("the mappings of process %u are left out; reading them needs CAP_SYS_PTRACE",
			pid);
		memory->warned_denied = true;
	} else if (error == EWOULDBLOCK && !memory->warned_locked) {
		message("the mappings of process %u are not sampled while its mmap_lock stays held",
			pid);
		memory->warned_locked = true;
	}
}

/* Returns 0 or a negative errno. */
static int read_mappings(struct process_memory *memory, const struct followed_process *process,
			 int64_t *bytes)
{
	char path[48];
	FILE *maps;
	int err;

	snprintf(path, sizeof(path), "/proc/self/fd/%d/maps", process->directory);
	maps = mmap_lock_read(process->task.pid, path, PATIENCE_MS);
	if (!maps) {
		err = errno;
		explain_unread(memory, process->task.pid, err);
		return err == EWOULDBLOCK ? -EWOULDBLOCK : -ESRCH;
	}
	err = mappings_add_up(maps, bytes) ? 0 : -ESRCH;
	fclose(maps);
	return err;
}

/* With no @values, the counters from @first up to @end could not be read. */
static int log_values(const struct sample_writer *writer, struct followed_process *process,
		      size_t first, size_t end, const int64_t *values)
{
	uint32_t task = names_task(writer->names, &process->task), pid = process->task.pid;
	int err = 0;

	for (size_t i = first; i < end && !err; i++) {
		struct logged *logged = &process->logged[i];

		err = values ? series_log(writer, &kinds[i], pid, task, logged, values[i - first]) :
			       series_finish(writer, &kinds[i], pid, task, logged);
	}
	return err;
}

/* The program takes these itself, at its own pace. */
static int sample_malloc(const struct sample_writer *writer, struct followed_process *process,
			 bool alive)
{
	struct sample_writer then = *writer;
	struct app_malloc found;
	int err = 0;

	if (alive && apps_malloc(process->task.pid, &found)) {
		const int64_t values[] = { found.arena_bytes, found.mapped_bytes, found.used_bytes,
					   found.free_bytes, found.releasable_bytes };

		then.now_ns = MIN(found.time_ns, writer->now_ns);
		err = log_values(&then, process, NR_MAPPING_KINDS, ARRAY_SIZE(kinds), values);
	}
	if (err || !writer->closing)
		return err;
	return log_values(writer, process, NR_MAPPING_KINDS, ARRAY_SIZE(kinds), NULL);
}

static int sample_process(struct process_memory *memory, const struct sample_writer *writer,
			  struct followed_process *process)
{
	int64_t bytes[NR_MAPPING_KINDS];
	int unread = read_mappings(memory, process, bytes);
	int err = log_values(writer, process, 0, NR_MAPPING_KINDS, unread ? NULL : bytes);

	return err ?: sample_malloc(writer, process, unread != -ESRCH);
}

int process_memory_sample(struct process_memory *memory, const struct sample_writer *writer)
{
	int err = 0;

	for (size_t i = 0; i < memory->count && !err; i++)
		err = sample_process(memory, writer, &memory->processes[i]);
	return err;
}

static struct followed_process *add_process(struct process_memory *memory, uint32_t pid)
{
	struct followed_process *process;
	char path[32];
	int directory;

	if (memory->count == MAX_FOLLOWED_PROCESSES) {
		if (!memory->warned_full)
			message("mappings and malloc statistics are sampled for only %d processes at a time; choose fewer with -p",
				MAX_FOLLOWED_PROCESSES);
		memory->warned_full = true;
		return NULL;
	}
	snprintf(path, sizeof(path), "/proc/%u", pid);
	directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return NULL;
	memory->processes =
		xgrow(memory->processes, &memory->capacity, memory->count + 1, sizeof(*process));
	process = &memory->processes[memory->count++];
	*process = (struct followed_process){ .directory = directory };
	return process;
}

static int close_process(struct process_memory *memory, const struct sample_writer *writer,
			 struct followed_process *process)
{
	struct sample_writer closing = *writer;
	int err;

	closing.closing = true;
	err = sample_process(memory, &closing, process);
	close(process->directory);
	*process = memory->processes[--memory->count];
	return err;
}

int process_memory_follow(struct process_memory *memory, const struct sample_writer *writer,
			  const struct kontend_sample_record *record)
{
	struct followed_process *process = NULL;
	bool first = record->flags & KONTEND_SAMPLE_FIRST;
	int err = 0;

	for (size_t i = 0; i < memory->count && !process; i++)
		if (memory->processes[i].task.pid == record->id)
			process = &memory->processes[i];
	if (first) {
		/* The closing record of the id's last owner may have been lost. */
		err = process ? close_process(memory, writer, process) : 0;
		process = add_process(memory, record->id);
	}
	if (err || !process)
		return err;
	process->task = record->task;
	if (record->flags & KONTEND_SAMPLE_CLOSING)
		return close_process(memory, writer, process);
	return first ? sample_process(memory, writer, process) : 0;
}
