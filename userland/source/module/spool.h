/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A program's first stack sample waits until its unwind tables are read. Until then each of its
 * sleeps needs a sample and a row of its own, for which the module has little room. So a thread
 * moves them out meanwhile.
 */
#ifndef SOURCE_MODULE_SPOOL_H
#define SOURCE_MODULE_SPOOL_H

#include <kontend/kontend.h>
#include <stdbool.h>

struct spool;

struct spool *spool_new(struct kontend *device);
void spool_free(struct spool *spool);
/*
 * Call this as a recorder of the caller's own starts. The thread will have the capabilities that
 * the caller has by then. With @takes_rows, each read of the statistics must clear them.
 */
void spool_enable(struct spool *spool, bool takes_rows);
/* Call this as the recorder stops, so that the next read of the statistics gets every row. */
void spool_leave_rows(struct spool *spool);

/* Between these two the thread may use the device, and the caller must not. */
void spool_begin(struct spool *spool);
void spool_end(struct spool *spool);

/* These do as the library's functions, and also pass on what the spool holds. */
int spool_read_samples(struct spool *spool, uint64_t *unsampled, kontend_record_fn callback,
		       void *data);
int spool_read_stats(struct spool *spool, struct kontend_read_stats *stats,
		     kontend_record_fn callback, void *data);

#endif
