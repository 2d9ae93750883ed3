/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a walk needs to know of a place in a file's code. It is found once for all processes. */
#ifndef NAMES_CODE_PLACES_H
#define NAMES_CODE_PLACES_H

#include <linux/kontend.h>

#include "names/binaries.h"

struct code_place {
	struct kontend_unwind_rule rule; /* without its address */
	bool is_inferred; /* the rule is from the code itself, so check where it leads */
	bool follows_call; /* it can be a return address */
	uint8_t hidden; /* CAPTURE_HIDDEN_* */

	/* private: */
	uint64_t binary; /* its serial number */
	const char *function;
	const struct code_place *callee; /* the one that the rule's mark was found with */
};

/* Call code_places_init() first. */
struct code_places {
	struct intern places;
	struct intern names;
};

void code_places_init(struct code_places *places);
/* Forget them all. */
void code_places_clear(struct code_places *places);

/*
 * The frame at @file_offset of @binary, or NULL if that cannot be read. If it has a @callee, then
 * @file_offset is that of the byte before its return address.
 */
const struct code_place *code_places_find(struct code_places *places, struct binary *binary,
					  uint64_t file_offset, const struct code_place *callee);

/* The callee to give for a frame whose own is in no file. */
extern const struct code_place code_place_unknown;

#endif
