/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module as a source: a recorder's statistics and rings, the open waits, and modules' timers. */
#ifndef SOURCE_MODULE_KERNEL_H
#define SOURCE_MODULE_KERNEL_H

#include "source/module/device.h"
#include "source/source.h"

/* Set up the recorder that the request needs, if any. The source takes over @device. */
int kernel_source_open(struct source_context *context, struct kontend *device);

#endif
