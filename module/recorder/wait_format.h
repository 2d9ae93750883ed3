/* SPDX-License-Identifier: GPL-2.0-only */
/* How much of a wait one recorder keeps. More may have been saved for other recorders. */
#ifndef KONTEND_RECORDER_WAIT_FORMAT_H
#define KONTEND_RECORDER_WAIT_FORMAT_H

#include <linux/minmax.h>
#include <linux/string.h>

#include "wait.h"

struct kontend_wait_format {
	unsigned int depth;
	unsigned int user_depth;
	unsigned int app_depth; /* in place of @user_depth, for an application's lock */
	bool keeps_idle; /* it wants KONTEND_LOCK_SLEEP */
	u8 blame; /* KONTEND_FLAG_BLAME if it wants that, else 0 */
	u32 flags; /* KONTEND_CONFIG_* */
	struct pid_namespace *pid_ns;
};

/* A recorder that gets a sleep on no lock only for its sample has no room for kernel frames. */
static __always_inline unsigned int kontend_format_depth(const struct kontend_wait_format *format,
							 const struct kontend_wait *wait)
{
	return wait->record.key.type != KONTEND_LOCK_SLEEP || format->keeps_idle ? format->depth :
										   0;
}

static __always_inline unsigned int
kontend_format_user_depth(const struct kontend_wait_format *format, const struct kontend_wait *wait)
{
	return kontend_type_in(wait->record.key.type, KONTEND_KERNEL_TYPES) ? format->user_depth :
									      format->app_depth;
}

static __always_inline struct kontend_stack
kontend_format_stack(const struct kontend_wait_format *format, const struct kontend_wait *wait)
{
	return (struct kontend_stack){
		.nr_kernel = min(wait->nr_kernel, kontend_format_depth(format, wait)),
		.nr_user = min(wait->nr_user, kontend_format_user_depth(format, wait)),
	};
}

/* Returns @flag if a recorder that keeps @depth of the @saved frames lacks some of the stack. */
static __always_inline u8 kontend_format_cut(const struct kontend_wait *wait, unsigned int saved,
					     unsigned int depth, u8 flag)
{
	if (!saved || !depth)
		return 0;
	return saved > depth ? flag : wait->record.header.flags & flag;
}

/* The flags that go with kontend_format_stack(). */
static __always_inline u8 kontend_format_flags(const struct kontend_wait_format *format,
					       const struct kontend_wait *wait)
{
	return kontend_format_cut(wait, wait->nr_kernel, kontend_format_depth(format, wait),
				  KONTEND_FLAG_KERNEL_CUT) |
	       kontend_format_cut(wait, wait->nr_user, kontend_format_user_depth(format, wait),
				  KONTEND_FLAG_USER_CUT) |
	       (wait->record.header.flags &
		(KONTEND_FLAG_SLEEP | KONTEND_FLAG_SAMPLED | format->blame));
}

static __always_inline bool kontend_format_blames(const struct kontend_wait_format *format,
						  const struct kontend_wait *wait)
{
	return wait->record.header.flags & format->blame;
}

/* Put @holder in a record's @key and @blame. */
static __always_inline void kontend_format_holder(struct kontend_key *key,
						  struct kontend_blame *blame,
						  const struct kontend_holder *holder)
{
	key->holder = holder->task;
	key->holder_state = holder->state;
	*blame = (struct kontend_blame){ .size = sizeof(*blame), .stack_id = holder->stack_id };
	if (holder->state == KONTEND_HOLDER_THROTTLED)
		blame->cgroup_id = holder->cause_id;
	else
		blame->wait_id = holder->cause_id;
}

static __always_inline size_t kontend_stack_bytes(struct kontend_stack stack)
{
	return (stack.nr_kernel + stack.nr_user) * sizeof(u64);
}

static __always_inline void kontend_copy_frames(u64 *to, const struct kontend_wait *wait,
						struct kontend_stack stack)
{
	if (stack.nr_kernel)
		memcpy(to, wait->kernel_frames, stack.nr_kernel * sizeof(u64));
	if (stack.nr_user)
		memcpy(to + stack.nr_kernel, wait->user_frames, stack.nr_user * sizeof(u64));
}

#endif
