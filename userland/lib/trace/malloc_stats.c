// SPDX-License-Identifier: LGPL-2.1-or-later
/* mallinfo2() takes every arena's lock, so it is called from a thread of its own. */
#include "lib/trace/malloc_stats.h"

#include <errno.h>
#include <kontend/trace.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/trace/clock.h"
#include "lib/trace/memory.h"
#include "lib/trace/settings.h"

#define RETRY_NS (100 * NS_PER_MS)
/* If the thread is the last to end, the program's exit handlers run on this. */
#define STACK_BYTES (256U << 10)

static bool started;
static uint64_t next_try_ns;

static void publish(void)
{
	struct app_malloc *shared = &kontend_memory()->malloc;
	struct mallinfo2 info = mallinfo2();
	uint64_t seq = load_relaxed(shared->seq) | 1;

	store_relaxed(shared->seq, seq);
	write_barrier(); /* pairs with the reader's, before it loads seq again */
	store_relaxed(shared->time_ns, kontend_clock_system_ns());
	store_relaxed(shared->arena_bytes, info.arena);
	store_relaxed(shared->mapped_bytes, info.hblkhd);
	store_relaxed(shared->used_bytes, info.uordblks);
	store_relaxed(shared->free_bytes, info.fordblks);
	store_relaxed(shared->releasable_bytes, info.keepcost);
	store_release(shared->seq, seq + 1);
}

/* After pthread_exit() in the main thread, the process ends with its last other thread. */
static bool is_last_thread(void)
{
	const nlink_t dots = 2, main_thread_and_this = 2;
	struct stat tasks;
	char text[64], *end_of_name;

	if (stat("/proc/self/task", &tasks) || tasks.st_nlink > dots + main_thread_and_this)
		return false;
	kontend_read_text("/proc/self/stat", text, sizeof(text));
	end_of_name = strrchr(text, ')');
	return end_of_name && !strncmp(end_of_name, ") Z", 3);
}

static void *keep_publishing(void *unused)
{
	const struct timespec period = { .tv_sec = 1 };

	pthread_setname_np(pthread_self(), "kontend-malloc");
	do {
		nanosleep(&period, NULL);
		publish();
	} while (!is_last_thread());
	return NULL;
}

/* glibc takes the thread-local storage of the program and its libraries out of a thread's stack. */
static int add_storage(struct dl_phdr_info *object, size_t size, void *stack_bytes)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)stack_bytes +=
				object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
	return 0;
}

int kontend_publish_malloc(void)
{
	size_t stack_bytes = STACK_BYTES;
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	int err;

	if (__atomic_exchange_n(&started, true, __ATOMIC_ACQ_REL))
		return 0;
	publish();
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	dl_iterate_phdr(add_storage, &stack_bytes);
	pthread_attr_setstacksize(&attributes, stack_bytes);
	err = pthread_attr_setsigmask_np(&attributes, &all);
	if (!err)
		err = pthread_create(&thread, &attributes, keep_publishing, NULL);
	pthread_attr_destroy(&attributes);
	if (err)
		store_release(started, false);
	return -err;
}

/* A running signal handler has its signal blocked, unless it was installed with SA_NODEFER. */
static bool may_be_in_handler(void)
{
	struct sigaction action;
	sigset_t blocked;

	pthread_sigmask(SIG_SETMASK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		bool handled;

		if (sigaction(number, NULL, &action))
			continue;
		handled = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
		if ((handled || action.sa_flags & SA_RESETHAND) &&
		    (sigismember(&blocked, number) || action.sa_flags & SA_NODEFER))
			return true;
	}
	return false;
}

void kontend_malloc_poll(void)
{
	struct app_header *memory = kontend_memory_peek();
	uint64_t now_ns;
	int error;

	if (likely(!memory || !(load_relaxed(memory->requests.flags) & APP_REQUEST_MALLOC) ||
		   load_relaxed(started)))
		return;
	now_ns = kontend_clock_system_ns();
	if (now_ns < load_relaxed(next_try_ns))
		return;
	store_relaxed(next_try_ns, now_ns + RETRY_NS);
	error = errno;
	/* Another allocator may be the very code that is instrumented, and hold its lock. */
	if (malloc == __libc_malloc && !may_be_in_handler())
		kontend_publish_malloc();
	errno = error;
}

static void forget_thread(void)
{
	started = false;
	next_try_ns = 0;
}

AT_LOAD static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_thread);
}

AFTER_LOAD static void start_if_asked(void)
{
	bool asked;

	kontend_setup_lock();
	asked = kontend_settings()->publish_malloc;
	kontend_setup_unlock();
	if (asked)
		kontend_publish_malloc();
}
