/* SPDX-License-Identifier: GPL-2.0-only */
/* The recorder that belongs to the module, and so runs with no process attached. */
#ifndef KONTEND_CONTROL_RESIDENT_H
#define KONTEND_CONTROL_RESIDENT_H

#include "recorder/recorder.h"

int kontend_resident_init(bool as_flight_recorder);
void kontend_resident_exit(void);
int kontend_resident_enable(struct kontend_config *config);
int kontend_resident_disable(void);
struct kontend_recorder *kontend_resident_get(void);
struct kontend_recorder *kontend_resident_peek(void);
bool kontend_resident_is(const struct kontend_recorder *recorder);
void kontend_resident_get_info(struct kontend_info *info);

#endif
