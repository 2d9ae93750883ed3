// SPDX-License-Identifier: GPL-2.0-only
#include "batch.h"

#include <linux/kernel.h>
#include <linux/pagemap.h>
#include <linux/uaccess.h>

int kontend_batch_start(struct kontend_batch *batch)
{
	if (batch->capacity < KONTEND_MIN_READ_BYTES || !IS_ALIGNED(batch->buffer, 8) ||
	    (batch->cursor && !(batch->cursor & KONTEND_BATCH_UNDER_WAY)))
		return -EINVAL;
	batch->used = 0;
	return 0;
}

static char __user *free_space(const struct kontend_batch *batch)
{
	return u64_to_user_ptr(batch->buffer + batch->used);
}

bool kontend_batch_is_writable(const struct kontend_batch *batch, size_t bytes)
{
	return !fault_in_writeable(free_space(batch), bytes);
}

/* The caller has checked for room. */
int kontend_batch_append(struct kontend_batch *batch, const void *records, size_t bytes)
{
	if (copy_to_user(free_space(batch), records, bytes))
		return -EFAULT;
	batch->used += bytes;
	return 0;
}
