/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Locks' names. Where the evidence falls short the name is vaguer, never a guess. */
#ifndef NAMES_LOCKS_H
#define NAMES_LOCKS_H

#include "capture/capture.h"

struct kallsyms;
struct kontend;
struct locks;

struct locks *locks_new(struct capture *capture, struct kontend *device,
			const struct kallsyms *kallsyms);
void locks_free(struct locks *locks);
/* Call when modules have come or gone, and with them symbols, types and caches. */
void locks_forget(struct locks *locks);
/* From now on, give ids of @capture. */
void locks_renew(struct locks *locks, struct capture *capture);

/* The id of @key's lock. @caller is the string id of the function that took it, or 0. */
uint32_t locks_name(struct locks *locks, const struct kontend_key *key, uint32_t caller);

#endif
