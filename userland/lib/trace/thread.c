// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/thread.h"

#include <errno.h>
#include <kontend/trace.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "lib/trace/internal.h"
#include "lib/trace/private_copy.h"
#include "lib/trace/thread_names.h"

/* Setting a pthread key past these makes glibc call malloc(). */
#define NR_STATIC_KEYS 32
/* Rounds of key destructors. The last is left out, as sanitizers free their own state in it. */
#define EXIT_ROUNDS (PTHREAD_DESTRUCTOR_ITERATIONS - 1)
#define MAX_EXIT_CHECKS 8
#define MAX_NAME_PERIOD_NS NS_PER_SECOND

static struct thread no_thread;
__thread INITIAL_EXEC struct thread *kontend_this_thread = &no_thread;

static struct thread *all_threads;
static unsigned int nr_threads;
static struct thread *leaving_threads;
static struct thread *last_checked;
static pthread_key_t exit_key;
static bool has_exit_key;

struct thread *kontend_threads(void)
{
	return load_acquire(all_threads);
}

/*
 * The destructor of exit_key. It sets the key again, so as to run after the program's own
 * destructors. The thread keeps its state until it is gone, as signal handlers and libc may still
 * write.
 */
static void note_exit(void *unused)
{
	struct thread *thread = kontend_this_thread;

	if (thread == &no_thread)
		return;
	if (++thread->exit_rounds < EXIT_ROUNDS && !pthread_setspecific(exit_key, thread))
		return;
	kontend_setup_lock();
	thread_hide_wait(thread); /* it may have been cancelled while waiting */
	kontend_thread_name_update(thread->name_slot);
	if (!thread->leaving) {
		thread->leaving = true;
		thread->next_leaving = leaving_threads;
		leaving_threads = thread;
	}
	kontend_setup_unlock();
}

static bool is_gone(const struct thread *thread, uint32_t own_tid)
{
	return thread->tid == own_tid || (tgkill(getpid(), thread->tid, 0) && errno == ESRCH);
}

static struct thread *take_over(uint32_t tid)
{
	struct thread *thread;

	for (struct thread **link = &leaving_threads; (thread = *link);
	     link = &thread->next_leaving) {
		if (is_gone(thread, tid)) {
			*link = thread->next_leaving;
			return thread;
		}
	}
	/*
	 * note_exit() misses some threads, such as those that first call after their destructors.
	 */
	for (unsigned int checks = 0; checks < MAX_EXIT_CHECKS && checks < nr_threads; checks++) {
		last_checked = last_checked && last_checked->next ? last_checked->next :
								    all_threads;
		if (!last_checked->leaving && is_gone(last_checked, tid))
			return last_checked;
	}
	return NULL;
}

static struct thread *add_thread(void)
{
	struct thread *thread;

	if (nr_threads == MAX_THREADS)
		return NULL;
	thread = kontend_arena_take(&kontend_process_arena, sizeof(*thread), CACHE_LINE_PAIR);
	if (!thread)
		return NULL;
	thread->next = all_threads;
	store_release(all_threads, thread);
	nr_threads++;
	return thread;
}

static void note_cpu(struct thread *thread)
{
	int error = errno, cpu = sched_getcpu();

	thread->cpu_and_tid = (uint64_t)thread->tid << 32 | (cpu < 0 ? 0 : cpu);
	errno = error;
}

static void attach(void)
{
	uint32_t tid = gettid();
	struct thread *thread = take_over(tid) ?: add_thread();

	if (!thread)
		return;
	kontend_thread_name_release(thread->name_slot);
	thread->name_slot = 0;
	thread->exit_rounds = 0;
	thread->leaving = false;
	thread->renewing = false;
	thread->tid = tid;
	thread->pid = getpid();
	thread->start_ns = kontend_clock_renew(&thread->clock);
	thread->next_name_ns = 0;
	note_cpu(thread);
	/* With a limit of 0 the first write takes the slow path, which adds the thread's name. */
	for (int i = 0; i < NR_WRITERS; i++) {
		thread->writers[i].idle = true;
		thread->writers[i].limit = 0;
	}
	if (has_exit_key && exit_key < NR_STATIC_KEYS)
		pthread_setspecific(exit_key, thread);
	kontend_this_thread = thread;
}

struct thread *kontend_thread(void)
{
	if (likely(kontend_this_thread != &no_thread))
		return kontend_this_thread;
	kontend_setup_lock();
	if (kontend_this_thread == &no_thread)
		attach();
	kontend_setup_unlock();
	return kontend_this_thread != &no_thread ? kontend_this_thread : NULL;
}

uint32_t kontend_thread_id(void)
{
	return kontend_this_thread->tid ?: (uint32_t)gettid();
}

uint32_t kontend_process_id(void)
{
	return kontend_this_thread->pid ?: (uint32_t)getpid();
}

/* Threads mostly get their names early in life, so the name is read less often as they age. */
static void refresh_cpu_and_name(struct thread *thread, uint64_t now_ns)
{
	uint64_t age_ns = now_ns - thread->start_ns;

	thread->next_cpu_ns = now_ns + NS_PER_MS / 2;
	note_cpu(thread);
	if (now_ns < thread->next_name_ns)
		return;
	thread->next_name_ns = now_ns + (age_ns < MAX_NAME_PERIOD_NS ? age_ns : MAX_NAME_PERIOD_NS);
	kontend_thread_name_update(thread->name_slot);
}

static __attribute__((noinline)) uint64_t read_time_slowly(void)
{
	struct thread *thread = kontend_thread();
	uint64_t now_ns;

	if (!thread || thread->renewing)
		return kontend_clock_system_ns();
	thread->renewing = true;
	signal_barrier();
	/* A signal handler, or attach(), may have renewed the clock just now. */
	if (!thread->clock.span_ticks || !clock_read(&thread->clock, &now_ns))
		now_ns = kontend_clock_renew(&thread->clock);
	if (now_ns >= thread->next_cpu_ns)
		refresh_cpu_and_name(thread, now_ns);
	signal_barrier();
	thread->renewing = false;
	return now_ns;
}

uint64_t kontend_time_ns(void)
{
	uint64_t now_ns;

	return clock_read(&kontend_this_thread->clock, &now_ns) ? now_ns : read_time_slowly();
}

static void forget_threads(void)
{
	kontend_this_thread = &no_thread;
	all_threads = NULL;
	nr_threads = 0;
	leaving_threads = NULL;
	last_checked = NULL;
}

AT_LOAD static void watch_threads(void)
{
	if (stands_aside())
		return;
	pthread_atfork(NULL, NULL, forget_threads);
	has_exit_key = !pthread_key_create(&exit_key, note_exit);
}

/* A static copy of the library may be about to be unloaded with the code that holds it. */
AT_EXIT static void stop_watching_threads(void)
{
	if (stands_aside())
		return;
	kontend_setup_lock();
	kontend_thread_name_update(kontend_this_thread->name_slot);
	if (has_exit_key)
		pthread_key_delete(exit_key);
	has_exit_key = false;
	kontend_setup_unlock();
}
