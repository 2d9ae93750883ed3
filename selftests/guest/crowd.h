/* SPDX-License-Identifier: GPL-2.0-only */
/* A process with many threads, which sleep until they are stirred. */
#ifndef SELFTESTS_CROWD_H
#define SELFTESTS_CROWD_H

#include <err.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CROWD_STACK_BYTES 1024

/* Shared with the process. */
struct crowd {
	pid_t pid;
	int size; /* threads, with the main one */
	int round;
	int asleep; /* times that any thread has gone to sleep */
};

static inline int crowd_member(void *argument)
{
	struct crowd *crowd = argument;

	for (int round = 0;; round++) {
		__atomic_add_fetch(&crowd->asleep, 1, __ATOMIC_SEQ_CST);
		while (__atomic_load_n(&crowd->round, __ATOMIC_SEQ_CST) == round)
			syscall(SYS_futex, &crowd->round, FUTEX_WAIT, round, NULL);
	}
	return 0;
}

static inline void crowd_settle(struct crowd *crowd)
{
	while (__atomic_load_n(&crowd->asleep, __ATOMIC_SEQ_CST) <
	       (crowd->round + 1) * crowd->size) {
		if (waitpid(crowd->pid, NULL, WNOHANG))
			errx(1, "the crowd has died");
		usleep(10000);
	}
}

/* Bare clones on small stacks start several times faster than pthreads. */
static inline struct crowd *crowd_start(int size)
{
	const int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
	struct crowd *crowd = mmap(NULL, sizeof(*crowd), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid = crowd == MAP_FAILED ? -1 : fork();

	if (pid < 0)
		err(1, "starting a crowd");
	if (!pid) {
		char *stacks = calloc(size, CROWD_STACK_BYTES);

		/* This also binds the function, which takes more stack than the threads have. */
		syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
		for (long i = 1; i < size; i++)
			if (clone(crowd_member, stacks + i * CROWD_STACK_BYTES, flags, crowd) < 0)
				err(1, "thread %ld", i);
		crowd_member(crowd);
	}
	crowd->pid = pid;
	crowd->size = size;
	crowd_settle(crowd);
	return crowd;
}

/* Make every thread run once. */
static inline void crowd_stir(struct crowd *crowd)
{
	__atomic_add_fetch(&crowd->round, 1, __ATOMIC_SEQ_CST);
	syscall(SYS_futex, &crowd->round, FUTEX_WAKE, INT_MAX);
	crowd_settle(crowd);
}

static inline void crowd_end(struct crowd *crowd)
{
	kill(crowd->pid, SIGKILL);
	waitpid(crowd->pid, NULL, 0);
	munmap(crowd, sizeof(*crowd));
}

#endif
