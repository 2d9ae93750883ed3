// SPDX-License-Identifier: GPL-2.0-only
/* Abseil's and OpenMP's locks, beside the idle threads of C++ libraries. See running_lib.sh. */
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#include <future>
#include <omp.h>
#include <sys/prctl.h>
#include <tbb/task_arena.h>
#include <thread>

#include "helpers/rival.h"

#define ROUNDS 3

template <typename Wait> static std::thread start_waiter(const char *name, Wait wait)
{
	pid_t tid = 0;
	std::thread thread([name, wait, &tid] {
		prctl(PR_SET_NAME, name);
		rival_arrives(&tid);
		wait();
	});

	rival_await_futex(&tid, nullptr, 0);
	return thread;
}

template <typename Wait> static void park(Wait wait)
{
	start_waiter("idle", wait).detach();
}

static void park_decoys()
{
	static bool never;

	park([] {
		absl::Mutex mutex;
		absl::MutexLock lock(&mutex, absl::Condition(&never));
	});
	park([] {
		absl::Mutex mutex;
		absl::MutexLock lock(&mutex);

		mutex.Await(absl::Condition(&never));
	});
	park([] {
		absl::Mutex mutex;
		absl::MutexLock lock(&mutex);

		absl::CondVar().Wait(&mutex);
	});
	park([] { absl::Notification().WaitForNotification(); });
	park([] { std::promise<void>().get_future().wait(); });

	/* These libraries' own workers inherit the name. */
	park([] {
		tbb::task_arena arena(2);
		pid_t worker = 0;

		arena.enqueue([&worker] { rival_arrives(&worker); });
		rival_await_futex(&worker, nullptr, 0);
#pragma omp parallel num_threads(2)
		usleep(1000);
		absl::Notification().WaitForNotification();
	});
}

template <typename Lock, typename Unlock>
static void play(const char *name, Lock lock, Unlock unlock)
{
	for (int i = 0; i < ROUNDS; i++) {
		lock();
		std::thread rival = start_waiter(name, [=] {
			lock();
			unlock();
		});
		unlock();
		rival.join();
	}
}

int main()
{
	static absl::Mutex mutex;
	static omp_lock_t lock;

	setvbuf(stdout, nullptr, _IOLBF, 0);
	omp_init_lock(&lock);
	park_decoys();
	puts("ready");
	getchar();
	park_decoys();
	play(
		"abseil", [] { mutex.Lock(); }, [] { mutex.Unlock(); });
	play(
		"openmp", [] { omp_set_lock(&lock); }, [] { omp_unset_lock(&lock); });
	puts("done");
	pause();
}
