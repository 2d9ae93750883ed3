/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The module's state, and the commands that change it. Each function opens the device for itself,
 * and returns 0 or a negative errno after a message.
 */
#ifndef SOURCE_MODULE_CONTROL_H
#define SOURCE_MODULE_CONTROL_H

#include <linux/kontend_sampler.h>

#include "capture/lock_types.h"
#include "source/request.h"

struct module_status {
	struct kontend_info info;
	bool autoloaded;
	/* By lock type: the traced ones with KONTEND_FEATURE_TOTALS, and @resident_types. */
	struct kontend_totals totals[MAX_LOCK_TYPES];
	bool has_resident; /* the resident recorder has been enabled at some time */
	struct request resident; /* what it records */
	struct kontend_state resident_state;
	uint32_t resident_types; /* the types of lock that only it has totals for */
};

/* All the time that has been waited, whether or not the waits have ended. It never falls. */
static inline uint64_t totals_wait_ns(const struct kontend_totals *totals)
{
	return totals->wait_ns + totals->open_ns;
}

/* What a recorder that runs for a moment finds out. A cost is 0 if it cannot be measured. */
struct module_trial {
	int error; /* from starting the recorder */
	struct kontend_info info; /* while it ran */
	uint64_t totals_cost_ns; /* of one wait, before it ran */
	uint64_t stat_cost_ns;
	struct kontend_counter_info *counters; /* the caller frees them */
	size_t nr_counters;
};

/* Load the module for as long as it takes. This fails only if the device cannot be opened. */
int module_run_trial(struct module_trial *trial);

/* This never loads the module. */
int module_read_status(struct module_status *status);

/* Load the module if need be, and keep it loaded. */
int resident_enable(const struct request *request);
int resident_disable(void);
/* Would unloading the module lose what the resident recorder has? If so, this says what to do. */
bool resident_is_in_use(void);

#endif
