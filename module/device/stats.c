// SPDX-License-Identifier: GPL-2.0-only
#include "device/stats.h"

#include <linux/pid_namespace.h>

#include "batch.h"
#include "control/lifecycle.h"
#include "device/tables.h"

static void read_coverage(struct kontend_recorder *recorder, struct kontend_read_stats *request)
{
	kontend_recorder_update_coverage(recorder);
	request->duration_ns = recorder->total.duration_ns - recorder->cleared.duration_ns;
	request->missed = recorder->total.missed - recorder->cleared.missed;
	request->blind = recorder->blind;
	request->spin_watch = recorder->spin_watch;
	if (request->flags & KONTEND_STATS_CLEAR) {
		recorder->cleared = recorder->total;
		recorder->blind = 0;
		recorder->spin_watch = (struct kontend_spin_watch){};
	}
}

int kontend_stats_read(struct kontend_recorder *recorder, struct kontend_read_stats *request,
		       struct pid_namespace *reader_ns)
{
	struct kontend_tables_read *read;
	int err;

	if ((request->flags & ~KONTEND_STATS_CLEAR) || request->reserved)
		return -EINVAL;
	if (!(recorder->config.flags & KONTEND_CONFIG_STATS))
		return -ENODATA;
	err = kontend_batch_start(&request->batch);
	if (err)
		return err;
	if (!kontend_batch_is_writable(&request->batch, KONTEND_STEP_BYTES))
		return -EFAULT;
	read = kontend_tables_read_alloc();
	if (!read)
		return -ENOMEM;

	err = mutex_lock_interruptible(&recorder->mutex);
	if (err)
		goto free;
	request->duration_ns = 0;
	request->missed = 0;
	request->blind = 0;
	request->spin_watch = (struct kontend_spin_watch){};
	if (!request->batch.cursor) {
		read_coverage(recorder, request);
		kontend_recorder_settle(recorder);
	}
	mutex_unlock(&recorder->mutex);

	/* Tables with another namespace's ids were translated when they were written. */
	if (recorder->format.pid_ns != &init_pid_ns)
		reader_ns = &init_pid_ns;
	err = kontend_tables_read(read, recorder, request, reader_ns);
free:
	kontend_tables_read_free(read);
	return err;
}
