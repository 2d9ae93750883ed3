// SPDX-License-Identifier: GPL-2.0-or-later
#include "file/wait_codec.h"

enum field {
	SITE,
	CPU,
	TIME,
	SEQ,
	WAIT,
	SPIN,
	NESTED,
	RESULT
};

uint8_t *wait_encode(struct wait_codec *codec, uint8_t *out, const struct capture_wait *wait)
{
	uint64_t *seq = &codec->seqs[wait->cpu % WAIT_SEQ_SLOTS];
	const uint64_t fields[WAIT_NR_FIELDS] = {
		[SITE] = wait->site,
		[CPU] = wait->cpu,
		[TIME] = zigzag(wait->time_ns - codec->time_ns),
		[SEQ] = zigzag(wait->seq - *seq),
		[WAIT] = wait->wait_ns,
		/* Most waits are all spinning, or not at all. */
		[SPIN] = wait->spin_ns >= wait->wait_ns ? 0 : wait->spin_ns + 1,
		[NESTED] = wait->nested_ns,
		[RESULT] = zigzag(wait->result),
	};

	codec->time_ns = wait->time_ns;
	*seq = wait->seq;
	for (int i = 0; i < WAIT_NR_FIELDS; i++)
		out = varint_write(out, fields[i]);
	return out;
}

const uint8_t *wait_decode(struct wait_codec *codec, const uint8_t *in, const uint8_t *end,
			   unsigned int nr_fields, struct capture_wait *wait)
{
	uint64_t fields[WAIT_NR_FIELDS], unknown, *seq;

	/* Unrolled, each field's usual length has a branch of its own to be predicted by. */
#pragma GCC unroll 8
	for (int i = 0; i < WAIT_NR_FIELDS; i++) {
		in = varint_read(in, end, &fields[i]);
		if (!in)
			return NULL;
	}
	for (; in && nr_fields > WAIT_NR_FIELDS; nr_fields--)
		in = varint_read(in, end, &unknown);

	seq = &codec->seqs[fields[CPU] % WAIT_SEQ_SLOTS];
	*seq += unzigzag(fields[SEQ]);
	codec->time_ns += unzigzag(fields[TIME]);
	*wait = (struct capture_wait){
		.site = fields[SITE],
		.cpu = fields[CPU],
		.time_ns = codec->time_ns,
		.seq = *seq,
		.wait_ns = fields[WAIT],
		.spin_ns = fields[SPIN] - 1 < fields[WAIT] ? fields[SPIN] - 1 : fields[WAIT],
		.nested_ns = fields[NESTED],
		.result = unzigzag(fields[RESULT]),
	};
	return in;
}
