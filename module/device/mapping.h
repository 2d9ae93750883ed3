/* SPDX-License-Identifier: GPL-2.0-only */
/* mmap() and poll() of a recorder's rings. */
#ifndef KONTEND_DEVICE_MAPPING_H
#define KONTEND_DEVICE_MAPPING_H

#include <linux/poll.h>

#include "recorder/recorder.h"

void kontend_mapping_get_layout(const struct kontend_recorder *recorder,
				struct kontend_state *state);
int kontend_mapping_mmap(struct kontend_recorder *recorder, struct vm_area_struct *vma,
			 bool may_consume);
__poll_t kontend_mapping_poll(const struct kontend_recorder *recorder);

#endif
