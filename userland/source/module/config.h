/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The translation between a request and a recorder's configuration. */
#ifndef SOURCE_MODULE_CONFIG_H
#define SOURCE_MODULE_CONFIG_H

#include "source/request.h"

struct kontend_config config_of_request(const struct request *request);
/* The reverse, for a recorder that somebody else set up. The filter gets no cgroup path. */
struct request request_of_config(const struct kontend_config *config);

/* Would it lack some of the waits that it asks for, without KONTEND_CONFIG_SLEEPS? */
bool request_needs_sleeps(const struct request *request);
/* Make @config one for a module that lacks KONTEND_FEATURE_SLEEPS. */
void config_leave_out_sleeps(struct kontend_config *config);

#endif
