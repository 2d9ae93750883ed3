// SPDX-License-Identifier: GPL-2.0-only
/*
 * shop [GATE]: an application with C++ frames, whose two threads contend for one of
 * the fixture's mutexes. It first reads the file GATE, which a test can make a FIFO.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fixture/fixture.h"

#define ROUNDS 10

namespace shop
{
static int device;
static int finished;

template <typename Item> struct Basket {
	/* The C library has no frame pointers, so a stack may skip this one. */
	static void pay()
	{
		fixture_request request = {};

		request.lock = FIXTURE_ARRAY;
		request.mode = FIXTURE_HOLD_ASLEEP;
		request.hold_us = 2000;
		if (ioctl(device, FIXTURE_TAKE, &request))
			err(1, "FIXTURE_TAKE");
	}

	/* Neither thread stops before the other has had its rounds, so they must meet. */
	static void checkout(Item rounds)
	{
		while (__atomic_load_n(&finished, __ATOMIC_RELAXED) < 2) {
			pay();
			if (!--rounds)
				__atomic_add_fetch(&finished, 1, __ATOMIC_RELAXED);
		}
	}
};
} // namespace shop

extern "C" void *customer(void *)
{
	shop::Basket<int>::checkout(ROUNDS);
	return nullptr;
}

int main(int argc, char **argv)
{
	pthread_t other;
	char byte;

	if (argc > 1 && read(open(argv[1], O_RDONLY), &byte, 1) < 0)
		err(1, "%s", argv[1]);
	shop::device = open(FIXTURE_DEVICE, O_RDWR);
	if (shop::device < 0)
		err(1, FIXTURE_DEVICE);
	if (pthread_create(&other, nullptr, customer, nullptr))
		errx(1, "cannot start a thread");
	customer(nullptr);
	return pthread_join(other, nullptr);
}
