/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HELPERS_REPLAY_SOURCE_H
#define HELPERS_REPLAY_SOURCE_H

#include "source/module/control.h"
#include "source/module/kernel.h"

/* replay.mk links these in place of the functions that they are named after. */
struct kontend *replay_device_open(enum device_mode mode);
void replay_device_close(struct kontend *device);
int replay_kernel_source_open(struct source_context *context, struct kontend *device);
int replay_module_read_status(struct module_status *status);

#endif
