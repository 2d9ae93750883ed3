/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The facts that a capture keeps about this machine. */
#ifndef SOURCE_MACHINE_H
#define SOURCE_MACHINE_H

#include <kontend/kontend.h>

#include "capture/capture.h"

/* As kontend_now_ns(), with no need for the device. */
uint64_t machine_now_ns(void);

/*
 * Add this machine to @capture, as a recorder with @config sees it, and return its
 * node id. A NULL @name means the host name. @device may be NULL.
 */
uint32_t machine_add_node(struct capture *capture, struct kontend *device,
			  const struct kontend_config *config, const char *name);

#endif
