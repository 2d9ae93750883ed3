// SPDX-License-Identifier: GPL-2.0-only
#include "describe/frame_hash.h"

#include <linux/cache.h>
#include <linux/init.h>
#include <linux/random.h>

u64 kontend_frame_multiplier __ro_after_init;

void __init kontend_frame_hash_init(void)
{
	kontend_frame_multiplier = get_random_u64() | 1;
}
