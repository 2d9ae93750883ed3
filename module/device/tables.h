/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading all of a recorder's tables into batches. */
#ifndef KONTEND_DEVICE_TABLES_H
#define KONTEND_DEVICE_TABLES_H

#include <linux/sizes.h>

#include "recorder/recorder.h"

/* One step of one table's read yields at most this much. */
#define KONTEND_STEP_BYTES SZ_32K

struct kontend_tables_read *kontend_tables_read_alloc(void);
void kontend_tables_read_free(struct kontend_tables_read *read);
int kontend_tables_read(struct kontend_tables_read *read, struct kontend_recorder *recorder,
			struct kontend_read_stats *request, struct pid_namespace *ns);

#endif
