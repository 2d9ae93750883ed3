/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The module's state, and the commands that change it. Each function opens the device for itself,
 * and returns 0 or a negative errno after a message.
 */
#ifndef SOURCE_MODULE_CONTROL_H
#define SOURCE_MODULE_CONTROL_H

#include "capture/lock_types.h"
#include "source/request.h"

struct module_status {
	struct kontend_info info;
	bool autoloaded;
	/* By lock type. They are all zero without KONTEND_FEATURE_TOTALS. */
	struct kontend_totals totals[MAX_LOCK_TYPES];
	bool has_resident; /* the resident recorder has been enabled at some time */
	struct request resident; /* what it records */
	struct kontend_state resident_state;
};

/* This never loads the module. */
int module_read_status(struct module_status *status);

/* Load the module if need be, and keep it loaded. */
int resident_enable(const struct request *request);
int resident_disable(void);
/* Would unloading the module lose what the resident recorder has? If so, this says what to do. */
bool resident_is_in_use(void);

#endif
