/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * libkontend: a recorder's sampler. The conventions of <kontend/kontend.h> hold, and
 * <linux/kontend_sampler.h> describes the structures.
 */
#ifndef KONTEND_SAMPLER_H
#define KONTEND_SAMPLER_H

#include <kontend/kontend.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Set @counter->index. This needs no recorder. */
int kontend_get_counter(struct kontend *device, struct kontend_counter_info *counter);
/* Give a recorder with rings its sampler, or change its rates and mode, even while it runs. */
int kontend_set_sampler(struct kontend *device, const struct kontend_sampler_config *config);
int kontend_get_sampler(struct kontend *device, struct kontend_sampler_state *state);
/* @action is a KONTEND_WATCH_*. */
int kontend_watch(struct kontend *device, uint32_t action, uint32_t tid);

/* Gets the value that the counter with @bit had at @time_ns. Anything but 0 ends the walk. */
typedef int (*kontend_value_fn)(const struct kontend_sample_record *record, unsigned int bit,
				uint64_t time_ns, int64_t value, void *data);

/*
 * Call @callback for each of @record's values, oldest first, and return its last result.
 * -EBADMSG: the record is too short for them.
 */
int kontend_sample_values(const struct kontend_sample_record *record, kontend_value_fn callback,
			  void *data);

#ifdef __cplusplus
}
#endif

#endif
