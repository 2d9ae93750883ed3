/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel's function at an address says of a sleep. This is safe in any context. */
#ifndef KONTEND_DESCRIBE_SLEEP_PLACE_H
#define KONTEND_DESCRIBE_SLEEP_PLACE_H

#include <linux/compiler.h>
#include <linux/hash.h>
#include <linux/limits.h>

enum kontend_place {
	KONTEND_PLACE_OTHER,
	KONTEND_PLACE_SCHEDULER,
	/* A thread sleeps directly in these. */
	KONTEND_PLACE_SOCKET,
	KONTEND_PLACE_JOURNAL,
	KONTEND_PLACE_VMA,
	KONTEND_PLACE_PERCPU_WRITER,
	KONTEND_PLACE_PERCPU_QUEUE,
	KONTEND_PLACE_BIT,
	KONTEND_PLACE_TIMEOUT,
	KONTEND_PLACE_RCU, /* or waits for a completion */
	/* These lie farther out on its stack. */
	KONTEND_PLACE_FD_TABLE,
	KONTEND_PLACE_JOURNAL_BUFFER,
	KONTEND_PLACE_MUTEX,
	KONTEND_PLACE_RWSEM_READER,
	KONTEND_PLACE_RWSEM_WRITER,
	/* These are known by pointers to them. */
	KONTEND_PLACE_FOLIO_WAKER,
	KONTEND_PLACE_NO_RESTART,
};

#define KONTEND_PLACE_CACHE_BITS 10

/* Each word has an address above its low byte, which is the place. */
extern u64 kontend_place_cache[1 << KONTEND_PLACE_CACHE_BITS];

int kontend_sleep_places_init(void);
void kontend_sleep_places_exit(void);
enum kontend_place kontend_sleep_place_learn(unsigned long ip);

/* @ip is a return address, or lies just past a function's start. */
static __always_inline enum kontend_place kontend_sleep_place(unsigned long ip)
{
	u64 word = READ_ONCE(kontend_place_cache[hash_long(ip, KONTEND_PLACE_CACHE_BITS)]) ^
		   ip << 8;

	return likely(word <= U8_MAX) ? word : kontend_sleep_place_learn(ip);
}

#endif
