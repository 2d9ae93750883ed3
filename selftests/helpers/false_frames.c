// SPDX-License-Identifier: GPL-2.0-only
/*
 * false_frames: wait for a kernel lock while the frame pointers lead through data. The chain holds
 * the address of landmark(), a secret that looks like an address, a pointer to data, landmark()
 * again, and the secret again.
 */
#include <err.h>
#include <stdint.h>

#include "fixture/driver.h"

/* In memory this reads "Secre". */
#define SECRET 0x6572636553
#define NR_FRAMES 5

struct frame {
	struct frame *next;
	uintptr_t return_address;
};

static struct fixture_request request = { .rounds = 1 };

static __attribute__((noinline)) int landmark(int fd)
{
	return close(fd) != 0;
}

/* If the C library keeps no frame pointer, the walk starts at this frame. */
static __attribute__((noinline)) int pass_below(int fd, struct frame *chain)
{
	struct frame *own = __builtin_frame_address(0), *caller = own->next;
	int result;

	__atomic_store_n(&own->next, chain, __ATOMIC_RELEASE);
	result = ioctl(fd, FIXTURE_PASS, &request);
	__atomic_store_n(&own->next, caller, __ATOMIC_RELEASE);
	return result;
}

int main(void)
{
	const uintptr_t code = (uintptr_t)landmark + 1;
	const uintptr_t words[NR_FRAMES] = { code, SECRET, (uintptr_t)&request, code, SECRET };
	int fd = open(FIXTURE_DEVICE, O_RDWR | O_CLOEXEC);
	struct frame chain[NR_FRAMES];

	for (int i = 0; i < NR_FRAMES; i++)
		chain[i] = (struct frame){ i + 1 < NR_FRAMES ? &chain[i + 1] : NULL, words[i] };
	if (fd < 0 || pass_below(fd, chain))
		err(1, FIXTURE_DEVICE);
	return landmark(fd);
}
