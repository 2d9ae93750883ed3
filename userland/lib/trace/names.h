/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the library needs of names beyond <kontend/trace.h>. */
#ifndef LIB_TRACE_NAMES_H
#define LIB_TRACE_NAMES_H

#include <stdint.h>

/* The number of names. Their ids run from 1 to this. */
__attribute__((visibility("hidden"))) uint32_t kontend_count_names(void);

#endif
