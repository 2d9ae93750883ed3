// SPDX-License-Identifier: GPL-2.0-only
/* Writes to standard output a capture whose waits are hard to draw as a timeline. */
#include <string.h>

#include "file/writer.h"
#include "util/alloc.h"

#define IDLE 0
#define FOREIGN 0 /* a thread outside the pid namespace */

/* All are on CPU 0, in the order in which they were read. */
static const struct wait {
	const char *lock;
	uint32_t tid;
	uint8_t type;
	uint8_t context;
	uint64_t start_ns, end_ns, nested_ns;
} waits[] = {
	{ "inner", 7, KONTEND_LOCK_SPINLOCK, KONTEND_CONTEXT_TASK, 2000, 3000 },
	{ "outer", 7, KONTEND_LOCK_MUTEX, KONTEND_CONTEXT_TASK, 1000, 9000, 1000 },
	{ "starts_early", 7, KONTEND_LOCK_SPINLOCK, KONTEND_CONTEXT_TASK, 8990, 12000 },
	{ "last_inner", 7, KONTEND_LOCK_SPINLOCK, KONTEND_CONTEXT_TASK, 14000, 15000 },
	{ "ends_early", 7, KONTEND_LOCK_MUTEX, KONTEND_CONTEXT_TASK, 13000, 14990, 1000 },
	{ "in_hardirq", 0, KONTEND_LOCK_SPINLOCK, KONTEND_CONTEXT_HARDIRQ, 21000, 22000 },
	{ "in_idle", IDLE, KONTEND_LOCK_SPINLOCK, KONTEND_CONTEXT_TASK, 20000, 23000, 1000 },
	{ "foreign_1", FOREIGN, KONTEND_LOCK_MUTEX, KONTEND_CONTEXT_TASK, 19000, 30000 },
	{ "foreign_2", FOREIGN, KONTEND_LOCK_MUTEX, KONTEND_CONTEXT_TASK, 22500, 31000 },
};

static uint32_t add_site(struct capture *capture, uint32_t node, const struct wait *wait)
{
	struct capture_lock lock = { .name = capture_add_string(capture, wait->lock,
								strlen(wait->lock)),
				     .named_by = NAMED_BY_SYMBOL };
	struct capture_task task = { .tid = wait->tid, .pid = wait->tid };
	struct capture_site site = {
		.node = node,
		.lock = capture_add_lock(capture, &lock),
		.waiter = capture_add_task(capture, &task),
		.type = wait->type,
		.context = wait->context,
	};

	return capture_add_site(capture, &site);
}

int main(void)
{
	struct capture *capture = capture_new();
	uint32_t node = capture_add_node(capture, &(struct capture_node){ .nr_cpus = 1 });
	struct writer *writer = writer_new(capture, stdout, CAPTURE_HAS_EVENTS, 0);
	struct capture_sink *sink = writer_sink(writer);
	int error;

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++) {
		struct capture_wait event = {
			.site = add_site(capture, node, &waits[i]),
			.time_ns = waits[i].end_ns,
			.seq = i,
			.wait_ns = waits[i].end_ns - waits[i].start_ns - waits[i].nested_ns,
			.nested_ns = waits[i].nested_ns,
		};

		sink_wait(sink, &event);
	}
	sink_period(sink, &(struct capture_period){ .node = node, .end_ns = 40000 });
	sink_period_end(sink);
	error = writer_finish(writer);
	writer_free(writer);
	capture_free(capture);
	return error != 0;
}
