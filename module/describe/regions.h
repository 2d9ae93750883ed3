/* SPDX-License-Identifier: GPL-2.0-only */
/* Memory that holds well-known locks and has no symbol. */
#ifndef KONTEND_DESCRIBE_REGIONS_H
#define KONTEND_DESCRIBE_REGIONS_H

#include <linux/kontend.h>

int kontend_regions_get(struct kontend_region *region);

#endif
