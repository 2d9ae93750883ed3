// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/heap_locks.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/units.h"

#define MAX_ADDRESSES (1U << 16)
#define MAX_CALLERS 64
#define MIN_SHARED_READINGS 3
/* Once a lock's namesake has not waited for this long, the lock may be another. */
#define MAX_ABSENCE_NS (2 * NS_PER_SECOND)

struct caller {
	uint32_t id;
	uint32_t class_name;
	bool is_vague;
	uint16_t namesake; /* an index; its own if the lock is named after it */
	uint16_t readings; /* a bit for each of the last with rows at this address */
	uint64_t seen_ns;
	uint64_t start_ns; /* of its latest wait whose times are known */
	uint64_t end_ns;
};

struct address {
	struct caller *callers;
	size_t count;
	uint32_t reading;
};

static size_t find_caller(const struct address *address, uint32_t id)
{
	size_t index = 0;

	while (index < address->count && address->callers[index].id != id)
		index++;
	return index;
}

static bool share_a_lock(const struct caller *a, const struct caller *b)
{
	unsigned int both = a->readings & b->readings;

	if (a->is_vague || b->is_vague)
		return false;
	if ((a->class_name && a->class_name == b->class_name) ||
	    (a->start_ns < b->end_ns && b->start_ns < a->end_ns))
		return true;
	return __builtin_popcount(both) >= MIN_SHARED_READINGS &&
	       (both == a->readings || both == b->readings);
}

/* The caller that waits more often names the lock, or else the earlier one. */
static void join(struct address *address, size_t a, size_t b)
{
	struct caller *callers = address->callers;
	size_t early = MIN(callers[a].namesake, callers[b].namesake);
	size_t late = MAX(callers[a].namesake, callers[b].namesake);
	bool late_wins = __builtin_popcount(callers[late].readings) >
			 __builtin_popcount(callers[early].readings) + 1;

	for (size_t i = 0; i < address->count; i++) {
		if (callers[i].namesake == early || callers[i].namesake == late)
			callers[i].namesake = late_wins ? late : early;
	}
}

static void part_if_absent(struct address *address, size_t namesake, uint64_t now_ns)
{
	struct caller *callers = address->callers;

	if (callers[namesake].seen_ns + MAX_ABSENCE_NS >= now_ns)
		return;
	callers[namesake].readings = 0;
	for (size_t i = 0; i < address->count; i++) {
		if (callers[i].namesake == namesake)
			callers[i].namesake = i;
	}
}

static void note(struct address *address, struct caller *caller,
		 const struct heap_sighting *sighting)
{
	caller->seen_ns = MAX(caller->seen_ns, sighting->end_ns);
	if (!sighting->reading) {
		caller->start_ns = sighting->start_ns;
		caller->end_ns = sighting->end_ns;
		return;
	}
	for (size_t i = 0; address->reading != sighting->reading && i < address->count; i++)
		address->callers[i].readings <<= 1;
	address->reading = sighting->reading;
	caller->readings |= 1;
}

/* A vague caller goes with whichever other was seen last, unless that was long before it. */
static struct caller *find_namesake(const struct address *address, const struct caller *caller)
{
	const struct caller *latest = NULL;

	for (size_t i = 0; caller->is_vague && i < address->count; i++) {
		const struct caller *other = &address->callers[i];

		if (!other->is_vague && other->seen_ns + MAX_ABSENCE_NS >= caller->seen_ns &&
		    (!latest || other->seen_ns > latest->seen_ns))
			latest = other;
	}
	return &address->callers[(latest ?: caller)->namesake];
}

uint32_t heap_locks_see(struct heap_locks *locks, const struct heap_lock_key *key,
			const struct heap_sighting *sighting)
{
	struct address *address;
	struct caller *caller, *namesake;
	size_t index;

	if (locks->table.count >= MAX_ADDRESSES)
		heap_locks_clear(locks);
	locks->table.value_size = sizeof(*address);
	address = intern_get(&locks->table, key, sizeof(*key), NULL);
	if (sighting->is_static && address->count && !address->callers[address->count - 1].is_vague)
		return address->callers[address->count - 1].id;
	index = find_caller(address, sighting->caller);
	if (index == MAX_CALLERS)
		return sighting->caller;
	if (index == address->count) {
		address->callers =
			xreallocarray(address->callers, ++address->count, sizeof(*caller));
		address->callers[index] = (struct caller){ .id = sighting->caller,
							   .class_name = sighting->class_name,
							   .is_vague = sighting->is_vague,
							   .namesake = index };
	}
	caller = &address->callers[index];
	note(address, caller, sighting);
	part_if_absent(address, caller->namesake, sighting->start_ns);
	for (size_t i = 0; i < address->count; i++) {
		struct caller *other = &address->callers[i];

		if (other->namesake != caller->namesake && share_a_lock(caller, other)) {
			part_if_absent(address, other->namesake, sighting->start_ns);
			if (share_a_lock(caller, other))
				join(address, index, i);
		}
	}
	namesake = find_namesake(address, caller);
	if (caller->is_vague)
		namesake->seen_ns = MAX(namesake->seen_ns, caller->seen_ns);
	return namesake->id;
}

uint32_t heap_locks_namesake(const struct heap_locks *locks, const struct heap_lock_key *key,
			     uint32_t caller)
{
	const struct address *address = intern_find(&locks->table, key, sizeof(*key));
	size_t index = address ? find_caller(address, caller) : 0;

	if (!address || index == address->count)
		return caller;
	return find_namesake(address, &address->callers[index])->id;
}

void heap_locks_clear(struct heap_locks *locks)
{
	for (uint32_t id = 0; id < locks->table.count; id++)
		free(((struct address *)intern_value(&locks->table, id))->callers);
	intern_clear(&locks->table);
}
