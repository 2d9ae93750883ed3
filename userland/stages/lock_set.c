// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/lock_set.h"

#define MERGED 0
#define ANY UINT32_MAX
#define MAX_KEPT (1U << 16)

struct member {
	uint32_t node;
	uint32_t name;
	uint32_t instance; /* a lock, MERGED or ANY */
};

static struct member member_of(const struct capture *capture, uint32_t id)
{
	const struct capture_site *site = capture_site(capture, id);
	const struct capture_lock *lock = capture_lock(capture, site->lock);

	return (struct member){ site->node, lock->name, lock->address ? site->lock : MERGED };
}

void lock_set_add(struct lock_set *set, const struct capture *capture, uint32_t site)
{
	struct member member = member_of(capture, site);

	intern_add(&set->locks, &member, sizeof(member));
	member.instance = ANY;
	intern_add(&set->locks, &member, sizeof(member));
}

bool lock_set_may_have(const struct lock_set *set, const struct capture *capture, uint32_t site)
{
	struct member member = member_of(capture, site);

	if (!capture_site(capture, site)->lock || intern_find(&set->locks, &member, sizeof(member)))
		return true;
	member.instance = member.instance == MERGED ? ANY : MERGED;
	return intern_find(&set->locks, &member, sizeof(member));
}

void lock_set_keep_ids(struct lock_set *set, struct id_set *kept)
{
	if (set->locks.count > MAX_KEPT)
		lock_set_clear(set);
	for (uint32_t i = 0; i < set->locks.count; i++) {
		const struct member *member = intern_key(&set->locks, i, NULL);

		id_set_add(kept, CAPTURE_STRING, member->name);
		if (member->instance != ANY)
			id_set_add(kept, CAPTURE_LOCK, member->instance);
	}
}
