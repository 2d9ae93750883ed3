/* SPDX-License-Identifier: GPL-2.0-only */
/* For tests of the waits that only the scheduler shows. */
#ifndef SELFTESTS_SLEEPING_H
#define SELFTESTS_SLEEPING_H

#include <linux/futex.h>

#include "guest/situation.h"
#include "shared/lock_types.h"

#define SLEEPS KONTEND_CONFIG_SLEEPS
#define SCAN_ALL (KONTEND_WAITERS_SLEEPS | KONTEND_WAITERS_SLEEPERS)
/* A futex with this value is a lock that has waiters, and one with 0 is none. */
#define CONTENDED 2

/* Stop unless @call, which sets errno, succeeds. Returns its result. */
#define SYSTEM(call) system_result(call, #call)

static inline int system_result(int result, const char *call)
{
	must(result < 0 ? -errno : 0, call);
	return result;
}

/* Wait until the thread sleeps in a function whose name holds @function. */
static inline void await_thread(const pid_t *tid, const char *name, const char *function)
{
	struct actor actor = { .name = name };

	while (!__atomic_load_n(tid, __ATOMIC_ACQUIRE))
		usleep(1000);
	actor.tid = *tid;
	await_sleep(&actor, function);
}

/* The waiters of the lock types that only the scheduler shows. */
struct listing {
	pid_t tid, pid; /* what to match; 0 matches all */
	unsigned int count, untimed;
	struct kontend_waiter_record last;
};

static inline int list_waiter(const struct kontend_record *record, void *data)
{
	const struct kontend_waiter_record *waiter = (const void *)record;
	struct listing *listing = data;

	if (record->type != KONTEND_RECORD_WAITER ||
	    !(KONTEND_SLEEP_TYPES >> waiter->key.type & 1) ||
	    (listing->tid && waiter->key.waiter.tid != listing->tid) ||
	    (listing->pid && waiter->key.waiter.pid != listing->pid))
		return 0;
	listing->count++;
	listing->untimed += !!(record->flags & KONTEND_FLAG_UNTIMED);
	listing->last = *waiter;
	return 0;
}

static inline struct listing list_waiters(struct kontend *device, uint32_t flags,
					  struct listing listing)
{
	MUST(kontend_read_waiters(device, flags, list_waiter, &listing));
	return listing;
}

#define LIST(device, flags, ...) list_waiters(device, flags, (struct listing){ __VA_ARGS__ })

/* Sleep for a moment on @word, if it has @value. Returns how often this thread slept meanwhile. */
static inline long time_out_on(int *word, int value, long ns)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &(struct timespec){ .tv_nsec = ns });
	getrusage(RUSAGE_THREAD, &after);
	return after.ru_nvcsw - before.ru_nvcsw;
}

/* The same, once: a timeout can pass before the thread has left its CPU. */
static inline void sleep_once_on(int *word, int value)
{
	for (long ns = MS / 10; !time_out_on(word, value, ns); ns += MS / 10)
		;
}

struct lesson {
	struct kontend *device;
	struct kontend_unwind_rule rule; /* for the last frame of each sample */
	unsigned int samples;
	uint64_t unsampled;
};

static inline int teach_sample(const struct kontend_record *record, void *data)
{
	const struct kontend_stack_sample_record *sample = (const void *)record;
	struct lesson *lesson = data;
	struct kontend_teach teach = { sizeof(teach), 1, sample->layout, { lesson->rule } };

	lesson->samples++;
	teach.rules[0].address =
		kontend_stack_frames(record, &sample->stack)[sample->stack.nr_user - 1];
	return kontend_teach(lesson->device, &teach);
}

/* Teach the module that the stacks of @device's samples end where they lack a rule, with @mark. */
static inline struct lesson teach_stacks(struct kontend *device, uint8_t mark)
{
	struct lesson lesson = { device, { .base = KONTEND_BASE_FIRST, .mark = mark } };

	MUST(kontend_read_stack_samples(device, &lesson.unsampled, teach_sample, &lesson));
	return lesson;
}

#endif
