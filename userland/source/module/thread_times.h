/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The threads' times, from the module into the open period. */
#ifndef SOURCE_MODULE_THREAD_TIMES_H
#define SOURCE_MODULE_THREAD_TIMES_H

#include <kontend/kontend.h>

#include "source/source.h"

/* Call it as each period ends. It does nothing unless the request times threads. */
int thread_times_collect(struct source_context *context, struct kontend *device);

#endif
