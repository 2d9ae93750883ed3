// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/app_locks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <zlib.h>

#include "names/areas.h"
#include "names/heap_locks.h"
#include "names/locks.h"
#include "names/mounts.h"
#include "names/proc.h"
#include "names/processes.h"
#include "os/clock.h"
#include "util/alloc.h"

/* A process can vary its locks without end. */
#define MAX_CACHED (1U << 16)

struct app_locks {
	struct capture *capture;
	const struct kernel_layout *layout;
	struct processes *processes;
	struct heap_locks heap;
	struct intern files; /* a key's class_id -> the string id of its path */
	struct intern variables; /* struct variable_key -> struct variable */
	struct intern shared; /* device, inode and offset -> lock id */
	uint32_t batch;
};

struct variable_key {
	uint64_t address;
	uint64_t process_version;
};

struct variable {
	uint32_t name; /* 0 if it has no symbol */
	bool is_static;
};

/* Takes over @text. */
static uint32_t add_name(struct app_locks *locks, char *text)
{
	uint32_t id = capture_add_text(locks->capture, text);

	free(text);
	return id;
}

static void *get_cached(struct intern *cache, const void *key, size_t size, bool *added)
{
	if (cache->count >= MAX_CACHED)
		intern_clear(cache);
	return intern_get(cache, key, size, added);
}

/* Our own view comes first, since it is the same for every container that shares the file. */
static char *full_path(const struct kontend_file *file, const struct kontend_key *key)
{
	const uint32_t viewers[] = { key->waiter.pid, key->holder.pid };
	char *path;

	if (file->path[0] != '/')
		return xasprintf(".../%s", file->path);
	path = mounts_full_path(mounts_open(0), file->device, file->path);
	for (size_t i = 0; !path && i < ARRAY_SIZE(viewers); i++)
		path = viewers[i] ?
			       mounts_full_path(mounts_open(viewers[i]), file->device, file->path) :
			       NULL;
	return path ?: xasprintf("%u:%u:%s", major(file->device), minor(file->device), file->path);
}

static struct capture_lock name_file(struct app_locks *locks, const struct kontend_key *key)
{
	struct kontend_file file = { .size = sizeof(file), .class_id = key->class_id };
	uint32_t *path = get_cached(&locks->files, &key->class_id, sizeof(key->class_id), NULL);

	if (!*path && !locks->layout->get_file(locks->layout, &file) && file.path[0]) {
		file.path[sizeof(file.path) - 1] = '\0';
		*path = add_name(locks, full_path(&file, key));
	}
	if (*path)
		return (struct capture_lock){ .address = key->lock,
					      .name = *path,
					      .named_by = NAMED_BY_PATH,
					      .object = *path };
	return (struct capture_lock){ .address = key->lock,
				      .name = add_name(locks,
						       xasprintf("inode:%u", key->class_offset)),
				      .named_by = NAMED_BY_ID };
}

static struct capture_lock name_semaphore(struct app_locks *locks, const struct kontend_key *key)
{
	char *name = xasprintf("sysv-sem:%u:%u", (uint32_t)key->class_id, key->class_offset);

	return (struct capture_lock){ .name = add_name(locks, name), .named_by = NAMED_BY_ID };
}

static struct variable find_variable(struct app_locks *locks, uint32_t pid, uint64_t address)
{
	const struct variable_key key = { address, processes_version(locks->processes, pid) };
	bool added;
	struct variable *variable = get_cached(&locks->variables, &key, sizeof(key), &added);
	struct binary *binary = added ? processes_find_data(locks->processes, pid, &address) : NULL;
	char *name = binary ? binary_variable(binary, address) : NULL;

	if (binary)
		*variable = (struct variable){ name ? add_name(locks, name) : 0, true };
	return *variable;
}

/* The first process that waits for it gives it its name and its address. */
static uint32_t name_shared(struct app_locks *locks, const struct area *area, uint64_t address)
{
	uint64_t offset = address - area->start + area->offset;
	const uint64_t place[] = { area->device, area->inode, offset };
	uint32_t *id = get_cached(&locks->shared, place, sizeof(place), NULL);
	struct capture_lock lock = { .address = address };

	if (*id)
		return *id;
	lock.name = add_name(locks, xasprintf("%s+0x%" PRIx64, area->name, offset));
	lock.named_by = area->name[0] == '/' ? NAMED_BY_PATH : NAMED_BY_ID;
	lock.memory = crc32(0, (const void *)place, sizeof(place)) | 1;
	*id = capture_add_lock(locks->capture, &lock);
	return *id;
}

static struct heap_lock_key heap_key(const struct capture_lock *lock, unsigned int type)
{
	if (type == KONTEND_LOCK_PTHREAD_RWLOCK_WRITE)
		type = KONTEND_LOCK_PTHREAD_RWLOCK_READ;
	return (struct heap_lock_key){ lock->address, lock->pid, type };
}

static struct heap_sighting sighting_of(const struct app_locks *locks, const struct seen_wait *wait)
{
	uint64_t time_ns = wait->record->time;

	if (wait->record->type != KONTEND_RECORD_ROW && wait->record->type != KONTEND_RECORD_HOLD)
		return (struct heap_sighting){ .start_ns = time_ns - MIN(wait->waited_ns, time_ns),
					       .end_ns = time_ns };
	time_ns = read_clock_ns(CLOCK_MONOTONIC);
	return (struct heap_sighting){ .start_ns = time_ns,
				       .end_ns = time_ns,
				       .reading = locks->batch };
}

static uint32_t name_in_memory(struct app_locks *locks, const struct seen_wait *wait,
			       const struct named_stack *stack)
{
	const struct kontend_key *key = wait->key;
	struct capture_lock lock = { .address = key->lock, .pid = key->waiter.pid };
	const struct heap_lock_key place = heap_key(&lock, key->type);
	struct heap_sighting sighting = sighting_of(locks, wait);
	struct variable variable = { 0 };
	const struct area *area = NULL;

	if (lock.pid) {
		variable = find_variable(locks, stack->pid ?: lock.pid, lock.address);
		if (!variable.is_static && key->class_kind == KONTEND_CLASS_SHARED)
			area = processes_find_shared(locks->processes, lock.pid, lock.address);
	}
	if (area)
		return name_shared(locks, area, lock.address);
	if (variable.name) {
		lock.name = variable.name;
		lock.named_by = NAMED_BY_SYMBOL;
	} else if (stack->caller) {
		sighting.caller = stack->caller;
		sighting.class_name = stack->class_name;
		sighting.is_vague = stack->is_vague;
		sighting.is_static = variable.is_static;
		lock.name = lock.pid ? heap_locks_see(&locks->heap, &place, &sighting) :
				       stack->caller;
		lock.named_by = NAMED_BY_CALLER;
	}
	return capture_add_lock(locks->capture, &lock);
}

uint32_t app_locks_name(struct app_locks *locks, const struct seen_wait *wait,
			const struct named_stack *stack)
{
	const struct kontend_key *key = wait->key;
	struct capture_lock lock = { 0 };

	if (stack->lock)
		lock = (struct capture_lock){ .name = stack->lock, .named_by = NAMED_BY_TYPE };
	else if (key->type == KONTEND_LOCK_FILE && key->class_kind == KONTEND_CLASS_FILE)
		lock = name_file(locks, key);
	else if (key->type == KONTEND_LOCK_SYSV_SEMAPHORE && key->class_kind == KONTEND_CLASS_SYSV)
		lock = name_semaphore(locks, key);
	else if (key->lock && key->class_kind >= KONTEND_CLASS_PRIVATE)
		return name_in_memory(locks, wait, stack);
	else if (stack->caller)
		lock = (struct capture_lock){ .name = stack->caller, .named_by = NAMED_BY_CALLER };
	return capture_add_lock(locks->capture, &lock);
}

uint32_t app_locks_settle(struct app_locks *locks, const struct capture_site *site)
{
	struct capture_lock lock = *capture_lock(locks->capture, site->lock);
	const struct heap_lock_key place = heap_key(&lock, site->type);

	if (!lock.pid || lock.named_by != NAMED_BY_CALLER)
		return site->lock;
	lock.name = heap_locks_namesake(&locks->heap, &place, lock.name);
	return capture_add_lock(locks->capture, &lock);
}

void app_locks_begin_batch(struct app_locks *locks)
{
	locks->batch = locks->batch + 1 ?: 1;
}

struct app_locks *app_locks_new(struct capture *capture, const struct kernel_layout *layout,
				struct processes *processes)
{
	struct app_locks *locks = xcalloc(1, sizeof(*locks));

	locks->capture = capture;
	locks->layout = layout;
	locks->processes = processes;
	locks->files.value_size = sizeof(uint32_t);
	locks->variables.value_size = sizeof(struct variable);
	locks->shared.value_size = sizeof(uint32_t);
	locks->batch = 1;
	return locks;
}

void app_locks_forget_ids(struct app_locks *locks)
{
	heap_locks_clear(&locks->heap);
	intern_clear(&locks->files);
	intern_clear(&locks->variables);
	intern_clear(&locks->shared);
}

void app_locks_free(struct app_locks *locks)
{
	if (locks)
		app_locks_forget_ids(locks);
	free(locks);
}
