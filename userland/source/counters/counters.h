/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sampled counters as a source: the module's sampler, cgroups' files and processes' memory. */
#ifndef SOURCE_COUNTERS_COUNTERS_H
#define SOURCE_COUNTERS_COUNTERS_H

#include "source/source.h"

/* The module must be loaded, and the context must have its names. */
int counters_source_open(struct source_context *context);

#endif
