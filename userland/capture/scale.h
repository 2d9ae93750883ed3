/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Taking a part of a count or a time that came from a file, and so may be anything. */
#ifndef CAPTURE_SCALE_H
#define CAPTURE_SCALE_H

#include <stdint.h>

/* Rounded, and never more than @value, which a double may round up beyond 64 bits. */
static inline uint64_t share_of(uint64_t value, double fraction)
{
	double share = value * fraction + 0.5;

	return share < (double)value ? (uint64_t)share : value;
}

#endif
