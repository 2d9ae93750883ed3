// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/app.h"

#include <stdlib.h>
#include <string.h>

#include "capture/labels.h"
#include "capture/lock_types.h"
#include "capture/wrappers.h"
#include "layout/wait_record.h"
#include "names/app_places.h"
#include "names/app_threads.h"
#include "names/internal.h"
#include "names/proc.h"
#include "names/processes.h"
#include "util/alloc.h"

#define MAX_FILES 4096
/* An application can vary its records without end and never add to the dictionary. */
#define MAX_STACKS (1U << 16)
#define MAX_LOCKS (1U << 18)
/* Inlined functions make a stack longer than its record's. */
#define MAX_FRAMES (2 * KONTEND_MAX_STACK_DEPTH)

struct names_app {
	struct names *names;
	names_app_lookup lookup;
	void *data;
	uint32_t generation; /* of the dictionary whose ids @threads, @stacks and @locks hold */
	struct app_threads threads;
	struct intern binaries; /* a set of struct binary *, each holding a reference */
	struct intern files; /* struct app_object -> struct app_file */
	struct intern stacks; /* a record's frames and objects -> stack id */
	struct intern locks; /* struct lock_key -> struct named_lock */
};

/* The parts of a record, known to lie inside it. */
struct wait {
	const struct kontend_key *key;
	uint32_t lock_stamp;
	const __u64 *frames;
	size_t nr_frames;
	const struct app_object *objects;
	size_t nr_objects;
};

struct lock_key {
	uint64_t address;
	uint32_t type;
	uint32_t stack; /* 0 if any stack leads to the same lock */
};

struct named_lock {
	uint32_t id;
	uint32_t stamp;
};

static struct binary *hold_binary(struct names_app *app, const struct file_mapping *mapping)
{
	struct binaries *binaries = processes_binaries(app->names->processes);
	struct binary *binary;
	bool added;

	if (mapping->path[0] != '/' || app->binaries.count >= MAX_FILES)
		return NULL;
	binary = binaries_get(binaries, proc_is_ours() ? app->threads.pid : 0, mapping);
	intern_get(&app->binaries, &binary, sizeof(struct binary *), &added);
	if (!added)
		binary_put(binary);
	return binary;
}

static void found_mapping(const struct file_mapping *mapping, void *app)
{
	hold_binary(app, mapping);
}

static struct binary *held_binary(const struct names_app *app, uint32_t id)
{
	return *(struct binary *const *)intern_key(&app->binaries, id, NULL);
}

static struct binary *find_held(const struct names_app *app, const struct file_identity *identity)
{
	for (uint32_t id = 0; id < app->binaries.count; id++) {
		if (binary_is(held_binary(app, id), identity))
			return held_binary(app, id);
	}
	return NULL;
}

/* What the process maps is best: its path may be gone, or in a container that is. */
static void open_file(struct names_app *app, const struct app_object *object, struct app_file *file)
{
	struct file_mapping mapping = { .identity.build_id_bytes = object->build_id_bytes };

	if (object->build_id_bytes)
		memcpy(mapping.identity.build_id, object->build_id, object->build_id_bytes);
	else
		mapping.identity.inode = object->inode;
	file->identity = mapping.identity;
	file->binary = find_held(app, &file->identity);
	if (file->binary)
		return;
	proc_read_maps(app->threads.pid, found_mapping, app);
	mapping.path = capture_string(app->names->capture, app->lookup(app->data, object->path));
	file->binary = find_held(app, &file->identity) ?: hold_binary(app, &mapping);
}

/* The file that holds @address, and where it is loaded; or NULL. */
static const struct app_file *find_file(struct names_app *app, const struct wait *wait,
					uint64_t address, uint64_t *bias)
{
	for (size_t i = 0; i < wait->nr_objects; i++) {
		const struct app_object *object = &wait->objects[i];
		struct app_file *file;

		if (address < object->start || address >= object->end)
			continue;
		file = intern_find(&app->files, object, sizeof(*object));
		if (!file && app->files.count < MAX_FILES) {
			file = intern_get(&app->files, object, sizeof(*object), NULL);
			open_file(app, object, file);
		}
		*bias = object->bias;
		return file && file->binary ? file : NULL;
	}
	return NULL;
}

static uint32_t name_new_stack(struct names_app *app, const struct wait *wait)
{
	struct app_places *places = app->names->app_places;
	bool cut = wait->nr_frames == KONTEND_MAX_STACK_DEPTH && !wait->frames[wait->nr_frames - 1];
	uint32_t frames[MAX_FRAMES + 1];
	size_t count = 0, skipped;

	for (size_t i = 0; i < wait->nr_frames - cut; i++) {
		uint64_t bias = 0;
		const struct app_file *file = find_file(app, wait, wait->frames[i] - 1, &bias);

		count += app_places_frames(places, file, wait->frames[i] - 1 - bias,
					   wait->frames[i], true, frames + count,
					   ARRAY_SIZE(frames) - count);
	}
	if (count > MAX_FRAMES) {
		count = MAX_FRAMES;
		cut = true;
	}
	skipped = wrappers_count(app->names->capture, frames, count);
	if (cut)
		frames[count++] = names_truncated_frame(app->names, true);
	return capture_add_stack(app->names->capture, frames + skipped, count - skipped);
}

static uint32_t name_stack(struct names_app *app, const struct wait *wait)
{
	size_t frame_bytes = wait->nr_frames * sizeof(*wait->frames);
	size_t object_bytes = wait->nr_objects * sizeof(*wait->objects);
	char key[KONTEND_MAX_STACK_DEPTH * sizeof(*wait->frames) +
		 APP_WAIT_MAX_OBJECTS * sizeof(*wait->objects)];
	uint32_t *id;
	bool added;

	memcpy(mempcpy(key, wait->frames, frame_bytes), wait->objects, object_bytes);
	if (app->stacks.count >= MAX_STACKS)
		intern_clear(&app->stacks);
	id = intern_get(&app->stacks, key, frame_bytes + object_bytes, &added);
	if (added)
		*id = name_new_stack(app, wait);
	return *id;
}

static uint32_t name_new_lock(struct names_app *app, const struct wait *wait, uint32_t stack)
{
	struct capture_lock lock = { .address = wait->key->lock };
	struct capture *capture = app->names->capture;
	uint64_t bias = 0;
	const struct app_file *file = find_file(app, wait, lock.address, &bias);
	char *name = file ? binary_variable(file->binary, lock.address - bias) : NULL;
	size_t nr_frames;
	const uint32_t *frames = capture_stack(capture, stack, &nr_frames);

	if (name) {
		lock.named_by = NAMED_BY_SYMBOL;
	} else if (nr_frames && capture_frame(capture, frames[0])->object) {
		lock.named_by = NAMED_BY_CALLER;
		name = frame_label(capture, frames[0]);
	}
	lock.name = capture_add_text(capture, name ?: "");
	free(name);
	return capture_add_lock(capture, &lock);
}

/*
 * A lock without a symbol keeps the name of its first caller for as long as it keeps its stamp.
 * Nothing tells a program's own lock from an earlier one, so each of its waits names it anew.
 */
static uint32_t name_lock(struct names_app *app, const struct wait *wait, uint32_t stack)
{
	struct lock_key key = { .address = wait->key->lock, .type = wait->key->type };
	struct named_lock *lock;
	bool added;

	if (key.type == KONTEND_LOCK_PTHREAD_RWLOCK_WRITE)
		key.type = KONTEND_LOCK_PTHREAD_RWLOCK_READ;
	if (key.type == KONTEND_LOCK_USER)
		key.stack = stack;
	if (app->locks.count >= MAX_LOCKS)
		intern_clear(&app->locks);
	lock = intern_get(&app->locks, &key, sizeof(key), &added);
	if (added || lock->stamp != wait->lock_stamp)
		*lock = (struct named_lock){ name_new_lock(app, wait, stack), wait->lock_stamp };
	return lock->id;
}

static bool inside(const struct kontend_record *record, size_t offset, size_t bytes)
{
	return offset % sizeof(uint64_t) == 0 && offset + bytes <= record->size;
}

static bool parse(const struct kontend_record *record, struct wait *wait)
{
	const struct app_wait_record *whole = (const void *)record;

	if (record->size < sizeof(*whole))
		return false;
	wait->key = &whole->wait.key;
	wait->lock_stamp = whole->lock_stamp;
	wait->nr_frames = whole->wait.stack.nr_user;
	wait->nr_objects = whole->nr_objects;
	if (!lock_type_in(wait->key->type, KONTEND_PROGRAM_TYPES) || whole->wait.stack.nr_kernel ||
	    wait->nr_frames > KONTEND_MAX_STACK_DEPTH || wait->nr_objects > APP_WAIT_MAX_OBJECTS ||
	    !inside(record, whole->wait.stack.offset, wait->nr_frames * sizeof(*wait->frames)) ||
	    !inside(record, whole->objects_offset, wait->nr_objects * sizeof(*wait->objects)))
		return false;
	wait->frames = (const void *)((const char *)record + whole->wait.stack.offset);
	wait->objects = (const void *)((const char *)record + whole->objects_offset);
	for (size_t i = 0; i < wait->nr_objects; i++) {
		if (wait->objects[i].build_id_bytes > sizeof(wait->objects[i].build_id))
			return false;
	}
	return true;
}

static void check_generation(struct names_app *app)
{
	names_check_generation(app->names);
	if (!capture_was_reset(app->names->capture, &app->generation))
		return;
	intern_clear(&app->stacks);
	intern_clear(&app->locks);
	app_threads_clear(&app->threads);
}

uint32_t names_app_site(struct names_app *app, const struct kontend_record *record)
{
	struct capture_site site = { .node = app->names->node };
	struct wait wait;

	if (!parse(record, &wait))
		return 0;
	check_generation(app);
	site.type = wait.key->type;
	site.stack = name_stack(app, &wait);
	site.lock = name_lock(app, &wait, site.stack);
	site.waiter = names_app_task(app, record->tid, wait.key->waiter.comm);
	if (wait.key->holder_state == KONTEND_HOLDER_READERS)
		site.holder_state = KONTEND_HOLDER_READERS;
	else
		site.holder = app_threads_holder(&app->threads, &wait.key->holder);
	return capture_add_site(app->names->capture, &site);
}

uint32_t names_app_task(struct names_app *app, uint32_t own_tid, const char *comm)
{
	check_generation(app);
	return app_threads_task(&app->threads, own_tid, comm);
}

struct names_app *names_app_new(struct names *names, uint32_t pid, uint32_t own_pid,
				const char *comm, names_app_lookup lookup, void *data)
{
	struct names_app *app = xcalloc(1, sizeof(*app));

	app->names = names;
	app->lookup = lookup;
	app->data = data;
	app->generation = capture_generation(names->capture);
	app->files.value_size = sizeof(struct app_file);
	app->stacks.value_size = sizeof(uint32_t);
	app->locks.value_size = sizeof(struct named_lock);
	app_threads_init(&app->threads, names, pid, own_pid, comm);
	proc_read_maps(pid, found_mapping, app);
	return app;
}

void names_app_free(struct names_app *app)
{
	if (!app)
		return;
	for (uint32_t id = 0; id < app->binaries.count; id++)
		binary_put(held_binary(app, id));
	intern_clear(&app->binaries);
	intern_clear(&app->files);
	intern_clear(&app->stacks);
	intern_clear(&app->locks);
	app_threads_clear(&app->threads);
	free(app);
}
