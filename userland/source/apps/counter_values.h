/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An application's counters keep their values outside its rings too. Where the last event that
 * was read says otherwise, or there was none, the value is emitted as an annotation of its own.
 */
#ifndef SOURCE_APPS_COUNTER_VALUES_H
#define SOURCE_APPS_COUNTER_VALUES_H

#include "source/apps/app.h"

/* An event has given the counter with the application's name @id this @value. */
void counter_values_note(struct app *app, uint32_t id, int64_t value);

/* A value that stands still across a sweep which leaves nothing behind has no event to come. */
void counter_values_before_sweep(struct app *app);
int counter_values_after_sweep(struct app *app, uint64_t time_ns, struct capture_sink *sink);

#endif
