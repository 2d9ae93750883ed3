/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "record --trigger": remember the last seconds, and save them when something happens. */
#ifndef TRIGGER_TRIGGER_H
#define TRIGGER_TRIGGER_H

#include "cli/measure.h"

/* Files hold whole periods, and open waits are looked for at the end of each. */
#define TRIGGER_PERIOD_MS 250

/* Run @measurement, which is set up as for a recording but not open. Returns the exit status. */
int trigger_record(struct measurement *measurement);

#endif
