/* SPDX-License-Identifier: GPL-2.0-only */
/* A recorder's sampler, as the rest of the module sees it. All of these sleep. */
#ifndef KONTEND_SAMPLER_SAMPLER_H
#define KONTEND_SAMPLER_SAMPLER_H

#include <linux/kontend.h>

struct kontend_recorder;

/* The sampler's ioctls. Only kontend_sampler_get_counter() accepts a NULL @recorder. */
int kontend_sampler_get_counter(struct kontend_recorder *recorder,
				struct kontend_counter_info *info);
int kontend_sampler_set(struct kontend_recorder *recorder, struct kontend_sampler_config *config);
int kontend_sampler_get_state(struct kontend_recorder *recorder,
			      struct kontend_sampler_state *state);
int kontend_sampler_watch(struct kontend_recorder *recorder, const struct kontend_watch *watch);

#endif
