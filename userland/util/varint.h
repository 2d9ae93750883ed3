/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers as seven bits a byte, lowest first; the top bit says that another byte follows. */
#ifndef UTIL_VARINT_H
#define UTIL_VARINT_H

#include <stddef.h>
#include <stdint.h>

#define VARINT_MAX_BYTES 10

/* Write at most VARINT_MAX_BYTES at @out, and return their end. */
static inline uint8_t *varint_write(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	return out;
}

/* Returns the end of the number at @in, or NULL if it is too long or does not end by @end. */
static inline const uint8_t *varint_read(const uint8_t *in, const uint8_t *end, uint64_t *value)
{
	uint64_t sum = 0;

	for (unsigned int shift = 0; in < end && shift < 64; shift += 7) {
		uint8_t byte = *in++;

		sum |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			*value = sum;
			return in;
		}
	}
	return NULL;
}

/* Small numbers of either sign become small numbers. */
static inline uint64_t zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

#endif
