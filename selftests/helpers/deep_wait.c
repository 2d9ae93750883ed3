// SPDX-License-Identifier: GPL-2.0-only
/* deep_wait FRAMES: report one wait, from that many frames further down the stack. */
#include <kontend/locks.h>
#include <stdlib.h>

static int lock;

static __attribute__((noinline)) void descend(int frames)
{
	if (frames)
		descend(frames - 1);
	else
		kontend_lock_waited(&lock, 1000, 0);
	/* This keeps the frame: no tail call. */
	asm volatile("");
}

int main(int argc, char **argv)
{
	descend(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0);
	asm volatile("");
	return 0;
}
