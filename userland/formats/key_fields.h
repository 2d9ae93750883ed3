/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The fields that go with a key in formats for programs, such as "named_by" with "lock". */
#ifndef FORMATS_KEY_FIELDS_H
#define FORMATS_KEY_FIELDS_H

#include "analysis/query.h"

struct details {
	size_t count;
	struct {
		const char *name;
		const char *text; /* "" if there is none */
	} fields[2];
};

struct details key_details(const struct capture *capture, enum key key, uint32_t site);
/* @query's keys, and then those that its rows share all the same: an address's lock, the type. */
struct query with_implied_keys(const struct query *query);

#endif
