// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/stack_room.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/trace/system.h"

/* No stack's guard is smaller. */
#define PROBE_STEP 4096
#define NO_OPERATION (-1)

/* The lowest step that was last found to be part of the thread's stack. */
static __thread INITIAL_EXEC uintptr_t known_step;

/* The kernel reads the set of signals before it refuses the operation. */
static bool is_readable(uintptr_t address)
{
	int saved_errno = errno;
	bool readable;

	syscall(SYS_rt_sigprocmask, NO_OPERATION, address, NULL, NSIG / CHAR_BIT);
	readable = errno != EFAULT;
	errno = saved_errno;
	return readable;
}

bool kontend_stack_has(size_t bytes)
{
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	uintptr_t lowest = (here - bytes) / PROBE_STEP;

	if (likely(lowest == known_step))
		return true;
	for (uintptr_t step = here / PROBE_STEP; step > lowest; step--)
		if (!is_readable((step - 1) * PROBE_STEP))
			return false;
	known_step = lowest;
	return true;
}
