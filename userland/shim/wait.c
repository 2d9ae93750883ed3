// SPDX-License-Identifier: LGPL-2.1-or-later
#include "shim/wait.h"

#include <errno.h>
#include <kontend/trace.h>

#include "lib/locks/wait.h"
#include "lib/trace/internal.h"
#include "lib/trace/system.h"
#include "shim/holder.h"
#include "shim/next.h"

/*
 * Another preloaded library may take a lock in a function that we call. This is clear while
 * the thread waits, when it may be cancelled or a signal handler may jump away.
 */
static __thread INITIAL_EXEC bool inside;

static void set_inside(bool value)
{
	signal_barrier();
	inside = value;
	signal_barrier();
}

static bool describe(const struct shim_call *call, struct app_wait *wait)
{
	int holder = shim_holder(call), saved_errno = errno;

	if (!kontend_ring_prepare())
		return false;
	kontend_wait_begin(wait, call->type, call->lock, call->caller);
	kontend_wait_describe(wait);
	shim_name_holder(call, shim_holder(call) ?: holder, &wait->record.wait.key);
	errno = saved_errno;
	return true;
}

static_assert(sizeof(struct app_open_wait) + sizeof(struct app_wait) <= APP_OPEN_WAIT_BYTES,
	      "any wait can be shown while it is open");

static void finish(const struct shim_call *call, struct app_wait *wait, uint64_t start_ns, int err)
{
	uint64_t wait_ns = kontend_time_ns() - start_ns;

	if (wait)
		kontend_wait_write(wait, wait_ns,
				   call->type == KONTEND_LOCK_PTHREAD_SPINLOCK ? wait_ns : 0,
				   err == EOWNERDEAD ? 0 : err);
	kontend_waits_add(call->type, wait_ns);
}

int shim_wait(const struct shim_call *call)
{
	uint64_t start_ns, described_ns;
	struct app_wait wait;
	bool described;
	int err;

	if (inside)
		return shim_forward(call);
	set_inside(true);
	start_ns = kontend_time_ns();
	described = describe(call, &wait);
	if (described)
		kontend_open_wait_show(&wait.record.wait.header, start_ns);
	described_ns = kontend_time_ns();
	set_inside(false);

	/* If the lock came free meanwhile, the time so far was ours and not its holder's. */
	err = shim_try(call);
	if (err != EBUSY)
		start_ns = described_ns;
	if (err)
		err = shim_forward(call);

	set_inside(true);
	kontend_open_wait_hide();
	/* Any other error is a refusal, such as of a lock that the thread holds itself. */
	if (!err || err == ETIMEDOUT || err == EOWNERDEAD || err == ENOTRECOVERABLE)
		finish(call, described ? &wait : NULL, start_ns, err);
	set_inside(false);
	return err;
}
