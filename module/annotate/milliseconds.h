/* SPDX-License-Identifier: GPL-2.0-only */
/* Times as a timer's summary has them, which is "%g", without floating point. */
#ifndef KONTEND_ANNOTATE_MILLISECONDS_H
#define KONTEND_ANNOTATE_MILLISECONDS_H

#include <linux/types.h>

#define KONTEND_MILLISECONDS_BYTES 16

struct kontend_milliseconds {
	char text[KONTEND_MILLISECONDS_BYTES];
};

struct kontend_milliseconds kontend_milliseconds(u64 ns, u64 divisor);

#endif
