// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/hidden_locks.h"

#include <stdlib.h>
#include <time.h>

#include "os/clock.h"
#include "source/machine.h"
#include "util/alloc.h"

#define CHECK_NS (100 * NS_PER_MS)
/* A process is busy once it has run for this long within one window. */
#define BUSY_NS (100 * NS_PER_MS)
#define WINDOW_NS NS_PER_SECOND

struct hiding_process {
	uint32_t pid;
	unsigned int hidden;
	bool was_busy; /* in the last window */
	uint64_t window_ns; /* when this one began */
	uint64_t ran_ns; /* its CPU time then */
};

/* Returns false if it is gone. */
static bool read_cpu_time(uint32_t pid, uint64_t *ns)
{
	struct timespec time;
	clockid_t clock;

	if (!pid || clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return false;
	*ns = time.tv_sec * NS_PER_SECOND + time.tv_nsec;
	return true;
}

void hidden_locks_note(struct hidden_locks *locks, uint32_t pid, unsigned int hidden)
{
	struct hiding_process process = { pid, hidden, false, machine_now_ns(), 0 };

	for (size_t i = 0; i < locks->count; i++) {
		if (locks->processes[i].pid == pid) {
			locks->processes[i].hidden |= hidden;
			return;
		}
	}
	if (!read_cpu_time(pid, &process.ran_ns))
		return;
	locks->processes =
		xgrow(locks->processes, &locks->capacity, locks->count + 1, sizeof(process));
	locks->processes[locks->count++] = process;
}

static bool is_busy(struct hiding_process *process, uint64_t ran_ns, uint64_t now_ns)
{
	uint64_t length_ns = now_ns - process->window_ns, used_ns = ran_ns - process->ran_ns;

	if (length_ns < WINDOW_NS)
		return process->was_busy || used_ns >= BUSY_NS;
	process->was_busy = used_ns >= length_ns / (WINDOW_NS / BUSY_NS);
	process->window_ns = now_ns;
	process->ran_ns = ran_ns;
	return process->was_busy;
}

unsigned int hidden_locks_of_busy(struct hidden_locks *locks)
{
	uint64_t now_ns = machine_now_ns(), ran_ns;

	if (now_ns - locks->checked_ns < CHECK_NS)
		return locks->busy;
	locks->checked_ns = now_ns;
	locks->busy = 0;
	for (size_t i = locks->count; i--;) {
		struct hiding_process *process = &locks->processes[i];

		if (!read_cpu_time(process->pid, &ran_ns))
			*process = locks->processes[--locks->count];
		else if (is_busy(process, ran_ns, now_ns))
			locks->busy |= process->hidden;
	}
	return locks->busy;
}

void hidden_locks_destroy(struct hidden_locks *locks)
{
	free(locks->processes);
}
