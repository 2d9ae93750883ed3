// SPDX-License-Identifier: GPL-2.0-only
/*
 * std_locks [--pause]: known waits for the C++ library's locks, each at least HOLD_US long.
 * With --pause it reads a line before it makes them, and another before it exits.
 */
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "helpers/rival.h"

#define HOLD_US 2000
#define OUT_OF_LINE __attribute__((noinline))
#define IN_LINE inline __attribute__((always_inline))

namespace bank
{
std::mutex ledger_mutex;
volatile long balance;

struct {
	long opened;
	std::recursive_mutex mutex;
} vault;

OUT_OF_LINE void deposit()
{
	std::lock_guard<std::mutex> guard(ledger_mutex);

	balance = balance + 1;
}

static IN_LINE void open_vault()
{
	std::unique_lock<std::recursive_mutex> guard(vault.mutex);

	vault.opened++;
}

OUT_OF_LINE void audit()
{
	open_vault();
	balance = 0;
}
} // namespace bank

struct Cache {
	std::shared_mutex mutex;
	volatile long entries = 0;

	OUT_OF_LINE void lookup()
	{
		std::shared_lock<std::shared_mutex> guard(mutex);

		(void)entries;
	}

	OUT_OF_LINE void insert()
	{
		std::unique_lock<std::shared_mutex> guard(mutex);

		entries = entries + 1;
	}
};

/* This thread holds @mutex with a Guard while a new one runs @action, @rounds times. */
template <template <class> class Guard, class Mutex, class Action>
static void duel(int rounds, Mutex &mutex, Action action)
{
	while (rounds--) {
		Guard<Mutex> guard(mutex);
		pid_t rival = 0;
		std::thread waiter([&rival, action] {
			pthread_setname_np(pthread_self(), "waiter");
			rival_arrives(&rival);
			action();
		});

		rival_await_sleep(&rival);
		usleep(HOLD_US);
		guard.unlock();
		waiter.join();
	}
}

static bool paused;

static void await_line()
{
	char line[16];

	if (paused && !fgets(line, sizeof(line), stdin))
		errx(1, "no more input");
}

static void make_waits()
{
	static std::mutex queue_mutex;
	auto cache = std::make_unique<Cache>();

	pthread_setname_np(pthread_self(), "holder");
	await_line();
	duel<std::unique_lock>(7, bank::ledger_mutex, bank::deposit);
	duel<std::unique_lock>(2, bank::vault.mutex, bank::audit);
	duel<std::unique_lock>(5, cache->mutex, [&] { cache->lookup(); });
	duel<std::shared_lock>(3, cache->mutex, [&] { cache->insert(); });
	/* An optimizer leaves nothing of this but a function of std::thread. */
	duel<std::unique_lock>(4, queue_mutex, [] { std::scoped_lock guard(queue_mutex); });

	for (int i = 0; i < 1000; i++) {
		bank::deposit();
		cache->lookup();
		cache->insert();
	}
	printf("{\"pid\": %d, \"holder\": %d}\n", getpid(), gettid());
	await_line();
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	paused = argc > 1;
	std::thread(make_waits).join();
	return 0;
}
