/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Events as varints. Times and sequence numbers are differences from the event before,
 * so each record of events starts with an all-zero codec.
 */
#ifndef FILE_WAIT_CODEC_H
#define FILE_WAIT_CODEC_H

#include "capture/stream.h"
#include "util/varint.h"

#define WAIT_NR_FIELDS 8
#define WAIT_MAX_BYTES (WAIT_NR_FIELDS * VARINT_MAX_BYTES)
#define WAIT_SEQ_SLOTS 256

struct wait_codec {
	uint64_t time_ns;
	uint64_t seqs[WAIT_SEQ_SLOTS]; /* by CPU, modulo their number */
};

/* Write at most WAIT_MAX_BYTES at @out, and return their end. */
uint8_t *wait_encode(struct wait_codec *codec, uint8_t *out, const struct capture_wait *wait);
/*
 * Read an event of @nr_fields, at least WAIT_NR_FIELDS, at @in. Returns its end, or NULL
 * if it does not fit before @end.
 */
const uint8_t *wait_decode(struct wait_codec *codec, const uint8_t *in, const uint8_t *end,
			   unsigned int nr_fields, struct capture_wait *wait);

#endif
