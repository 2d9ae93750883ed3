// SPDX-License-Identifier: GPL-2.0-only
#include "recorder/add_wait.h"

void kontend_write_wait(struct kontend_ring *ring, const struct kontend_wait_format *format,
			const struct kontend_wait *wait)
{
	__kontend_write_wait(ring, format, wait, false);
}

void kontend_recorder_add_wait(const struct kontend_recorder *recorder,
			       const struct kontend_wait *wait, unsigned int bucket)
{
	__kontend_recorder_add_wait(recorder, wait, bucket);
}
