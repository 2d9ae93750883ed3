// SPDX-License-Identifier: GPL-2.0-only
/*
 * make_churn [-f] [-u] SITES [PER-PERIOD]: writes the capture of a machine whose processes come
 * and go, through the real writer. With -f the dictionary is reset as record's is. With -u the
 * stacks go on into the application, at other addresses in each process.
 *
 * Wait N is the only one of process 1000 + N, a "cc1", and takes 1 + N % 100 us. It is in
 * "caller_C", where C is N % 50. For an even N it is for its own mm.mmap_lock, and otherwise for
 * "lock_C", behind the process before. A period is a second, and has 1000 of them unless told.
 *
 * In the middle period, each of those waits also lasts 100 ms more, and is for mm.mmap_lock of
 * db/500, which flush/501 holds in write_back, waiting for I/O.
 */
#include <stdlib.h>
#include <unistd.h>

#include "capture/row_table.h"
#include "file/writer.h"
#include "source/session.h"
#include "util/alloc.h"
#include "util/units.h"

#define START_NS (1000 * NS_PER_SECOND)
#define START_WALL_NS (1767322800 * NS_PER_SECOND)
#define KERNEL_TEXT 0xffffffff81000000ULL
#define KERNEL_HEAP 0xffff888100000000ULL
#define NR_CALLERS 50
#define NR_CPUS 8
#define FIRST_PID 1000

static struct capture *capture;
static uint32_t node;
static bool has_user_frames;

static uint32_t numbered(const char *name, uint64_t number)
{
	char text[32];

	snprintf(text, sizeof(text), "%s_%u", name, (unsigned int)number);
	return capture_add_text(capture, text);
}

static uint32_t add_task(const char *comm, const char *process, uint32_t tid, uint32_t pid)
{
	char ancestors[32];
	struct capture_task task = { tid, pid, capture_add_text(capture, comm),
				     capture_add_text(capture, process),
				     capture_add_text(capture, "/build") };

	snprintf(ancestors, sizeof(ancestors), "%u 1", pid / 16);
	task.ancestors = capture_add_text(capture, ancestors);
	return capture_add_task(capture, &task);
}

static uint32_t add_compiler(uint64_t n)
{
	return add_task("cc1", "cc1", FIRST_PID + n, FIRST_PID + n);
}

static uint32_t add_frame(uint32_t function, uint64_t address)
{
	return capture_add_frame(capture, &(struct capture_frame){ address, function,
								   .user = address < KERNEL_HEAP });
}

static uint32_t add_stack(uint64_t n)
{
	const uint32_t frames[] = {
		add_frame(numbered("caller", n % NR_CALLERS), KERNEL_TEXT + n % NR_CALLERS),
		add_frame(capture_add_text(capture, "do_syscall_64"), KERNEL_TEXT + NR_CALLERS),
		has_user_frames ? add_frame(capture_add_text(capture, "main"), (n + 1) << 12) : 0,
	};

	return capture_add_stack(capture, frames, 2 + has_user_frames);
}

static uint32_t add_site(uint64_t n, bool is_stalled)
{
	struct capture_lock lock = { KERNEL_HEAP + (is_stalled ? 0 : (n + 1) * 0x400),
				     capture_add_text(capture, "mm.mmap_lock"), NAMED_BY_MEMBER };
	struct capture_site site = { node, .stack = add_stack(n), .waiter = add_compiler(n),
				     .type = KONTEND_LOCK_RWSEM_READ };

	if (is_stalled) {
		uint32_t frame =
			add_frame(capture_add_text(capture, "write_back"), KERNEL_TEXT - 1);

		site.holder = add_task("flush", "db", 501, 500);
		site.holder_state = KONTEND_HOLDER_IO;
		site.holder_stack = capture_add_stack(capture, &frame, 1);
	} else if (n % 2) {
		lock = (struct capture_lock){ KERNEL_TEXT + n % NR_CALLERS,
					      numbered("lock", n % NR_CALLERS), NAMED_BY_SYMBOL };
		site.type = KONTEND_LOCK_MUTEX;
		site.holder = add_compiler(n - 1);
		site.holder_state = KONTEND_HOLDER_RUNNING;
	}
	site.lock = capture_add_lock(capture, &lock);
	return capture_add_site(capture, &site);
}

/* The waits end in the second half of the period. */
static void add_period(struct capture_sink *sink, uint64_t index, uint64_t count, bool is_stalled)
{
	uint64_t start_ns = START_NS + index * NS_PER_SECOND;
	struct row_table rows = { 0 };

	for (uint64_t i = 0, n = index * count; i < count; i++, n++) {
		const struct capture_wait wait = {
			.site = add_site(n, is_stalled),
			.cpu = n % NR_CPUS,
			.time_ns = start_ns + NS_PER_SECOND / 2 * (count + i) / count,
			.seq = n / NR_CPUS,
			.wait_ns = (1 + n % 100) * NS_PER_US + (is_stalled ? 100 * NS_PER_MS : 0),
		};

		stats_add_wait(row_table_stats(&rows, wait.site, wait.cpu), &wait);
		sink_wait(sink, &wait);
	}
	sink_period(sink, &(struct capture_period){ node, 0, start_ns, start_ns + NS_PER_SECOND });
	row_table_emit(&rows, sink);
	sink_period_end(sink);
	row_table_clear(&rows);
}

int main(int argc, char **argv)
{
	uint64_t per_period, nr_periods;
	struct writer *writer;
	bool forgets = false;
	int option;

	while ((option = getopt(argc, argv, "fu")) != -1) {
		forgets |= option == 'f';
		has_user_frames |= option == 'u';
	}
	if (optind == argc) {
		fputs("usage: make_churn [-f] [-u] SITES [PER-PERIOD]\n", stderr);
		return 2;
	}
	per_period = optind + 1 < argc ? strtoull(argv[optind + 1], NULL, 10) : 1000;
	nr_periods = strtoull(argv[optind], NULL, 10) / per_period;
	capture = capture_new();
	writer = writer_new(capture, stdout, CAPTURE_HAS_EVENTS, START_WALL_NS);
	writer_keep_first_node(writer);
	for (uint64_t i = 0; i < nr_periods; i++) {
		if (forgets && capture_exceeds(capture, SESSION_DICTIONARY_LIMIT))
			capture_reset(capture);
		node = capture_add_node(capture,
					&(struct capture_node){
						.name = capture_add_text(capture, "builder"),
						.nr_cpus = NR_CPUS,
						.wall_offset_ns = START_WALL_NS - START_NS,
						.types = KONTEND_DEFAULT_TYPES,
					});
		add_period(writer_sink(writer), i, per_period, i == nr_periods / 2);
	}
	return !!writer_finish(writer);
}
