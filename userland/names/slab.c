// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The allocator merges caches whose objects are alike in size, and the result goes by
 * its first user's name. In sysfs each user of such a cache is a link to one directory.
 */
#include "names/slab.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "names/known.h"
#include "util/alloc.h"

/* Red zones, one on each side of an object, take at least this much of its slot. */
#define MIN_RED_ZONE_BYTES 16
#define KMALLOC "kmalloc-"
#define ACCOUNTED KMALLOC "cg-"

struct inquiry {
	struct members *members;
	const struct slab_lock *lock;
	DIR *sysfs;
};

static enum member_result try_type(const struct inquiry *inquiry, const char *type, bool merged,
				   char *name)
{
	const struct kontend_cache *cache = inquiry->lock->cache;
	struct member_query query = {
		.type = type,
		.min_size = cache->object_bytes,
		.max_size = cache->object_bytes,
		.offset = inquiry->lock->offset,
		.lock_type = inquiry->lock->type,
	};

	if (known_variable_size(type)) {
		query.min_size = 0;
		query.max_size = UINT32_MAX;
	} else if (merged) {
		/* Its object size is that of its largest user; the others round up to it. */
		query.min_size = cache->object_bytes / 2;
	}
	return members_find(inquiry->members, &query, name);
}

/* Caches are called after their structures: ext4_inode_cache holds struct ext4_inode_info. */
static enum member_result try_user(const struct inquiry *inquiry, const char *user, bool merged,
				   char *name)
{
	const char *known = known_cache_type(user), *suffix = strrchr(user, '_');
	int length = suffix && !strncmp(suffix, "_cache", strlen("_cache")) ? suffix - user :
									      NAME_MAX;
	enum member_result result;
	char type[NAME_MAX + sizeof("_info")];

	if (known)
		return try_type(inquiry, known, merged, name);
	snprintf(type, sizeof(type), "%.*s", length, user);
	result = try_type(inquiry, type, merged, name);
	if (result != MEMBER_NO_TYPE && (result != MEMBER_NO_LOCK || !strstr(type, "_inode")))
		return result;
	snprintf(type, sizeof(type), "%.*s_info", length, user);
	return try_type(inquiry, type, merged, name);
}

static bool read_link(const struct inquiry *inquiry, const char *name, char target[NAME_MAX + 1])
{
	ssize_t length = readlinkat(dirfd(inquiry->sysfs), name, target, NAME_MAX);

	target[length > 0 ? length : 0] = '\0';
	return length > 0;
}

/* The next user of the merged cache @target, or NULL. */
static const char *next_user(const struct inquiry *inquiry, const char *target)
{
	const struct dirent *entry;
	char other[NAME_MAX + 1];

	while ((entry = readdir(inquiry->sysfs)))
		if (entry->d_type != DT_DIR && read_link(inquiry, entry->d_name, other) &&
		    !strcmp(other, target))
			return entry->d_name;
	return NULL;
}

/* By elimination: each user has either no such lock there, or one with the same name. */
static bool name_in_merged(const struct inquiry *inquiry, const char *target, char *name)
{
	const char *caller_type = inquiry->lock->caller_type, *user;
	bool found = false, certain = true;

	while ((user = next_user(inquiry, target))) {
		const char *type = known_cache_type(user) ?: user;
		char other[MEMBER_NAME_BYTES];
		enum member_result result = try_user(inquiry, user, true, other);

		if (result == MEMBER_NO_LOCK)
			continue;
		if (result != MEMBER_FOUND) {
			certain = false;
			continue;
		}
		if (found && strcmp(name, other) != 0)
			certain = false;
		memcpy(name, other, MEMBER_NAME_BYTES);
		found = true;
		if (caller_type && !strcmp(caller_type, type))
			return true;
	}
	return found && certain;
}

/* The least that kmalloc() takes from its cache of @bytes: a power of two, 96 or 192. */
static uint32_t least_in_kmalloc(uint32_t bytes)
{
	if (bytes == 96 || bytes == 192)
		return bytes / 3 * 2 + 1;
	if (bytes == 128 || bytes == 256)
		return bytes / 4 * 3 + 1;
	return bytes / 2 + 1;
}

/* BTF confirms only one size of element, and with it the whole array must be in this cache. */
static bool name_in_node_array(const struct inquiry *inquiry, const struct node_array *array,
			       char *name)
{
	const struct slab_lock *lock = inquiry->lock;
	uint32_t bytes = lock->cache->object_bytes, offset = lock->offset - array->header_bytes;

	for (uint32_t size = sizeof(long); size <= bytes; size += sizeof(long)) {
		uint64_t total = array->header_bytes + (uint64_t)size * lock->nr_nodes;
		const struct member_query query = {
			.type = array->type,
			.min_size = size,
			.max_size = size,
			.offset = offset % size,
			.lock_type = lock->type,
		};

		if (total >= least_in_kmalloc(bytes) && total <= bytes &&
		    offset / size < lock->nr_nodes &&
		    members_find(inquiry->members, &query, name) == MEMBER_FOUND)
			return true;
	}
	return false;
}

static bool name_in_node_arrays(const struct inquiry *inquiry, const struct node_array *array,
				char *name)
{
	unsigned int found = 0;

	for (; array->type; array++) {
		char candidate[MEMBER_NAME_BYTES];

		if (!name_in_node_array(inquiry, array, candidate))
			continue;
		memcpy(name, candidate, MEMBER_NAME_BYTES);
		found++;
	}
	return found == 1;
}

/* The caller tells which structure it may be, and kmalloc() must put that in this very cache. */
static bool name_in_kmalloc(const struct inquiry *inquiry, char *name)
{
	const struct slab_lock *lock = inquiry->lock;
	bool accounted = !strncmp(lock->cache->name, ACCOUNTED, strlen(ACCOUNTED));
	/* Without memory cgroups, or with cgroup.memory=nokmem, one cache serves for both. */
	bool cache_tells = accounted || !faccessat(dirfd(inquiry->sysfs), ACCOUNTED "1k", F_OK, 0);
	struct member_query query = {
		.type = lock->caller_type,
		.min_size = least_in_kmalloc(lock->cache->object_bytes),
		.max_size = lock->cache->object_bytes,
		.offset = lock->offset,
		.lock_type = lock->type,
	};

	if (lock->by_poller && cache_tells)
		query.type = known_polled_type(accounted);
	if (!query.type || (cache_tells && known_to_avoid(query.type, accounted)))
		return false;
	if (known_node_arrays(query.type))
		return name_in_node_arrays(inquiry, known_node_arrays(query.type), name);
	return members_find(inquiry->members, &query, name) == MEMBER_FOUND &&
	       (!lock->by_poller || known_polled_lock(name));
}

/* Then the object starts an unknown way into its slot. Only root can read the file. */
static bool may_have_red_zones(const struct inquiry *inquiry)
{
	const struct kontend_cache *cache = inquiry->lock->cache;
	char path[sizeof(cache->name) + sizeof("/red_zone")], flag = 0;
	int fd;

	if (cache->slot_bytes < cache->object_bytes + MIN_RED_ZONE_BYTES)
		return false;
	snprintf(path, sizeof(path), "%s/red_zone", cache->name);
	fd = openat(dirfd(inquiry->sysfs), path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return true;
	if (read(fd, &flag, 1) != 1)
		flag = 0;
	close(fd);
	return flag != '0';
}

static bool name_member(const struct inquiry *inquiry, char *name)
{
	const char *cache = inquiry->lock->cache->name;
	char target[NAME_MAX + 1];
	/* A cache with red zones is never merged. */
	bool mergeable = read_link(inquiry, cache, target);

	if (!mergeable &&
	    (faccessat(dirfd(inquiry->sysfs), cache, F_OK, 0) || may_have_red_zones(inquiry)))
		return false;
	if (!strncmp(cache, KMALLOC, strlen(KMALLOC)))
		return name_in_kmalloc(inquiry, name);
	if (mergeable)
		return name_in_merged(inquiry, target, name);
	return try_user(inquiry, cache, false, name) == MEMBER_FOUND;
}

bool slab_name_member(struct members *members, const char *sysfs, const struct slab_lock *lock,
		      char name[MEMBER_NAME_BYTES])
{
	struct inquiry inquiry = { members, lock, opendir(sysfs) };
	bool named;

	if (!inquiry.sysfs)
		return false;
	named = name_member(&inquiry, name);
	closedir(inquiry.sysfs);
	return named;
}

/* Where kmalloc() spreads its callers over copies of each cache, one is "kmalloc-rnd-07-192". */
void slab_drop_partition(char *name)
{
	static const char *const prefixes[] = { KMALLOC "rnd-", KMALLOC "part-" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		size_t length = strlen(prefixes[i]);
		const char *dash = strncmp(name, prefixes[i], length) ? NULL :
									strchr(name + length, '-');

		if (dash)
			memmove(name + strlen(KMALLOC), dash + 1, strlen(dash + 1) + 1);
	}
}
