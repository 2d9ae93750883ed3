// SPDX-License-Identifier: GPL-2.0-only
/*
 * The library's reader of one ring, the kernel's or an application's. The input is a script
 * and then the ring's mapping, which the script goes on changing while it is read.
 */
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "ring/ring.h"

#define PASSES 7

struct script {
	uint64_t position; /* the consumer's */
	struct step {
		uint16_t records; /* to read, before... */
		uint16_t offset; /* ...this byte... */
		uint8_t change; /* ...has these bits flipped */
		uint8_t foreign; /* in the first step */
		uint8_t freeze;
		uint8_t unused;
	} steps[PASSES];
};

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
	fuzz_mutate_in_place(data, size, &seed);
	return size;
}

static void check_record(const struct ring *ring)
{
	static char copy[KONTEND_MAX_RECORD_BYTES];
	const struct kontend_record *record = ring->front;

	if (record->size < sizeof(*record) || record->size % 8 ||
	    record->type == KONTEND_RECORD_PAD)
		abort();
	memcpy(copy, record, record->size);
}

static void take_step(struct ring *ring, const struct step *step, uint8_t *map, size_t bytes)
{
	struct kontend_ring_header *header = (void *)map;
	struct kontend_accounts accounts = { 0 };
	unsigned int count = 0;
	int err;

	/* The kernel's count is odd only for a moment, so a reader may wait for it. */
	if (!ring->foreign)
		header->clock.seq &= ~1U;
	if (step->freeze % 2 && !ring->frozen)
		kontend_ring_freeze(ring);
	for (err = kontend_ring_begin_sweep(ring); !err && ring->front;
	     err = kontend_ring_refill(ring)) {
		check_record(ring);
		kontend_ring_consume(ring);
		if (count++ == step->records)
			map[step->offset % bytes] ^= step->change;
	}
	if (err && ring->foreign)
		kontend_ring_skip(ring);
	kontend_ring_add_accounts(ring, &accounts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kontend_ring_consumer consumer;
	size_t bytes = size - sizeof(struct script);
	struct script script;
	struct ring ring;
	uint8_t *map;
	int err;

	if (size < sizeof(script) + sizeof(struct kontend_ring_header))
		return 0;
	memcpy(&script, data, sizeof(script));
	map = memcpy(malloc(bytes), data + sizeof(script), bytes);
	consumer.position = script.position;
	err = script.steps[0].foreign % 2 ? kontend_ring_init_foreign(&ring, map, bytes) :
					    kontend_ring_init(&ring, map, bytes, &consumer);
	for (int pass = 0; !err && pass < PASSES; pass++)
		take_step(&ring, &script.steps[pass], map, bytes);
	kontend_ring_destroy(&ring);
	free(map);
	return 0;
}
