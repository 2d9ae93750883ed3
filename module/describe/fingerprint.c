// SPDX-License-Identifier: GPL-2.0-only
#include "describe/fingerprint.h"

/* Returns false if @trail is empty, or does not fit. Then @print is spoilt. */
bool kontend_fingerprint_take(struct kontend_fingerprint *print, const struct kontend_trail *trail)
{
	u64 weight = 1, hash = 0, sp_factor = 0, last_place = 0;
	unsigned int i, count = round_up(trail->count, KONTEND_PLACES_AT_ONCE);

	if (!count || count > KONTEND_MAX_PLACES)
		return false;
	/* The last place is hashed first. */
	for (i = 0; i < count; i++) {
		const struct kontend_trail_word *word = &trail->words[min(i, trail->count - 1)];
		u64 place = word->address - trail->sp;

		weight *= kontend_frame_multiplier;
		hash += word->value * weight;
		if (word->is_fp)
			sp_factor += weight;
		print->places[i] = place;
		last_place = max(last_place, place);
	}
	print->hash = hash - trail->sp * sp_factor;
	print->sp_factor = sp_factor;
	print->fp = trail->fp - trail->sp;
	print->uses_fp = trail->used_fp;
	print->nr_places = count;
	print->bytes = last_place + sizeof(u64);
	return last_place <= U16_MAX - sizeof(u64);
}
