/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's list of counters, and its records as samples. */
#ifndef SOURCE_COUNTERS_MODULE_COUNTERS_H
#define SOURCE_COUNTERS_MODULE_COUNTERS_H

#include <kontend/sampler.h>

#include "source/counters/series.h"

#define MODULE_SCOPES (KONTEND_SCOPE_CPU + 1)

struct module_counters {
	uint32_t names[MODULE_SCOPES][64]; /* strings, by bit; 0 for one that we cannot show */
};

/* This comes first, and again with each new dictionary. */
int module_counters_list(struct module_counters *counters, struct kontend *device,
			 const struct outlet *outlet);
int module_counters_pass(const struct module_counters *counters, const struct outlet *outlet,
			 const struct kontend_sample_record *record);

#endif
