/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells which of the module's waits the pthread shim reports too, so that each counts once. */
#ifndef SOURCE_MODULE_SHIM_WAITS_H
#define SOURCE_MODULE_SHIM_WAITS_H

#include "source/module/stack_samples.h"

bool shim_waits_include(struct source_context *context, const struct wait_place *place);

#endif
