// SPDX-License-Identifier: LGPL-2.1-or-later
/* A profiler as a capture: one period of one node, with its intervals and counters as annotations. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/trace/capture_file.h"
#include "lib/trace/names.h"
#include "lib/trace/profiler_data.h"
#include "lib/trace/system.h"

struct saving {
	struct kontend_profiler *profiler; /* a copy */
	struct capture_file *file;
	struct capture_period period;
	uint32_t loss_reason;
	uint32_t process_comm;
	uint32_t *strings; /* by name; 0 until written */
	uint32_t nr_names;
	uint32_t *tids; /* sorted; task n is the nth */
	size_t nr_tids;
	uint64_t nr_annotations;
};

static uint64_t fit_time(uint64_t ns)
{
	return ns < FILE_MAX_TIME_NS ? ns : FILE_MAX_TIME_NS - 1;
}

static int compare_tids(const void *left, const void *right)
{
	const uint32_t *one = left, *other = right;

	return (*one > *other) - (*one < *other);
}

/* The intervals' threads, and the main one, to which the counters go. */
static int list_threads(struct saving *saving)
{
	size_t count = saving->profiler->nr_intervals;
	uint32_t *tids = calloc(count + 1, sizeof(*tids));

	if (!tids)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		tids[i] = saving->profiler->intervals[i].tid;
	tids[count++] = getpid();
	qsort(tids, count, sizeof(*tids), compare_tids);
	for (size_t i = 0; i < count; i++)
		if (!i || tids[i] != tids[i - 1])
			tids[saving->nr_tids++] = tids[i];
	saving->tids = tids;
	return 0;
}

static uint32_t task_of(const struct saving *saving, uint32_t tid)
{
	const uint32_t *found =
		bsearch(&tid, saving->tids, saving->nr_tids, sizeof(tid), compare_tids);

	return found - saving->tids + 1;
}

/* A thread that has exited goes by its process's name. */
static uint32_t save_comm(struct saving *saving, uint32_t tid)
{
	char path[64], comm[KONTEND_COMM_BYTES + 1];

	snprintf(path, sizeof(path), "/proc/self/task/%u/comm", tid);
	if (kontend_read_text(path, comm, sizeof(comm)) <= 0)
		return saving->process_comm;
	comm[strlen(comm) - 1] = '\0';
	return kontend_file_string(saving->file, comm);
}

static void save_threads(struct saving *saving)
{
	struct capture_task task = { .pid = getpid() };

	saving->process_comm = save_comm(saving, task.pid);
	task.process_comm = saving->process_comm;
	for (size_t i = 0; i < saving->nr_tids; i++) {
		task.tid = saving->tids[i];
		task.comm = save_comm(saving, task.tid);
		kontend_file_entry(saving->file, CAPTURE_TASK, &task, sizeof(task));
	}
}

static void save_annotation(struct saving *saving, struct file_annotation *annotation,
			    uint32_t name, uint32_t tid)
{
	if (name > saving->nr_names)
		name = 0;
	if (!saving->strings[name])
		saving->strings[name] = kontend_file_string(saving->file, kontend_name_text(name));
	annotation->name = saving->strings[name];
	annotation->node = saving->period.node;
	annotation->task = task_of(saving, tid);
	annotation->seq = saving->nr_annotations++;
	kontend_file_put(saving->file, FILE_ANNOTATION, annotation, sizeof(*annotation));
}

static void save_contents(struct saving *saving)
{
	const struct kontend_profiler *profiler = saving->profiler;
	const struct capture_loss loss = {
		.node = saving->period.node,
		.time_ns = saving->period.end_ns,
		.count = profiler->dropped,
		.reason = saving->loss_reason,
		.task = task_of(saving, getpid()),
	};

	for (size_t i = 0; i < profiler->nr_intervals; i++) {
		const struct interval *interval = &profiler->intervals[i];
		struct file_annotation annotation = {
			.kind = ANNOTATION_INTERVAL,
			.cpu = interval->cpu,
			.level = interval->level,
			.time_ns = fit_time(interval->end_ns),
			.values = { fit_time(interval->start_ns), fit_time(interval->end_ns) },
		};

		save_annotation(saving, &annotation, interval->name, interval->tid);
	}
	for (size_t i = 0; i < profiler->nr_counters; i++) {
		struct file_annotation annotation = {
			.kind = ANNOTATION_COUNTER,
			.time_ns = saving->period.end_ns,
			.values = { profiler->counters[i].value },
		};

		save_annotation(saving, &annotation, profiler->counters[i].name, getpid());
	}
	if (loss.count)
		kontend_file_put(saving->file, FILE_LOSS, &loss, sizeof(loss));
}

/* From the base time to now, or to the last end if that is later. */
static struct capture_period period_of(const struct kontend_profiler *profiler, uint64_t now_ns)
{
	struct capture_period period = { .start_ns = fit_time(profiler->base_ns) };
	size_t count = profiler->nr_intervals;
	uint64_t last_ns = count ? fit_time(profiler->intervals[count - 1].end_ns) : 0;

	period.end_ns = last_ns > now_ns ? last_ns : now_ns;
	if (period.end_ns < period.start_ns)
		period.end_ns = period.start_ns;
	return period;
}

static int write_file(struct saving *saving, const char *path, const char *name,
		      const char *worker_type, const char *tag, int64_t worker_number)
{
	uint64_t now_ns = kontend_time_ns();
	struct capture_node node = {
		.wall_offset_ns = read_clock_ns(CLOCK_REALTIME) - now_ns,
		.worker = worker_number,
		.is_worker = 1,
	};
	struct utsname system = { 0 };
	int err;

	saving->period = period_of(saving->profiler, now_ns);
	err = kontend_file_create(path, saving->period.start_ns + node.wall_offset_ns,
				  &saving->file);
	if (err)
		return err;
	uname(&system);
	node.name = kontend_file_string(saving->file, name ?: system.nodename);
	node.kernel_release = kontend_file_string(saving->file, system.release);
	node.worker_type = kontend_file_string(saving->file, worker_type);
	node.tag = kontend_file_string(saving->file, tag);
	saving->period.node = kontend_file_entry(saving->file, CAPTURE_NODE, &node, sizeof(node));
	save_threads(saving);
	save_contents(saving);
	return kontend_file_close(saving->file, &saving->period,
				  saving->period.end_ns + node.wall_offset_ns);
}

int kontend_profiler_save(struct kontend_profiler *profiler, const char *path, const char *node,
			  const char *worker_type, const char *tag, int64_t worker_number)
{
	struct saving saving = { 0 };
	int err = kontend_profiler_copy(profiler, &saving.profiler);

	if (err)
		return err;
	saving.loss_reason = profiler ? KONTEND_LOSS_DROPPED : KONTEND_LOSS_OVERWRITTEN;
	saving.nr_names = kontend_count_names();
	saving.strings = calloc(saving.nr_names + 1, sizeof(*saving.strings));
	err = saving.strings ? list_threads(&saving) : -ENOMEM;
	if (!err)
		err = write_file(&saving, path, node, worker_type, tag, worker_number);
	free(saving.tids);
	free(saving.strings);
	kontend_profiler_free(saving.profiler);
	return err;
}
