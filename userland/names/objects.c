// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/objects.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "capture/labels.h"
#include "names/locks.h"
#include "names/mounts.h"
#include "os/clock.h"
#include "util/alloc.h"
#include "util/intern.h"

/* The time that a further lock needs starts at this, and doubles each time that so many are named. */
#define FIRST_THRESHOLD_NS NS_PER_MS
#define NAMED_PER_DOUBLING 512
#define MAX_VIEWS 1024

struct objects {
	struct capture *capture;
	const struct kernel_layout *layout;
	struct intern names; /* a lock's address and its object's id -> a string id */
	struct intern views; /* a file system and a process -> its lines of that one's mountinfo */
};

static void forget_views(struct objects *objects)
{
	for (uint32_t id = 0; id < objects->views.count; id++)
		free(*(char **)intern_value(&objects->views, id));
	intern_clear(&objects->views);
}

static FILE *open_view(struct objects *objects, const struct kontend_object *object, uint32_t pid)
{
	const uint64_t key[] = { object->filesystem, pid };
	char **lines;

	if (objects->views.count >= MAX_VIEWS)
		forget_views(objects);
	lines = intern_get(&objects->views, key, sizeof(key), NULL);
	*lines = *lines ?: mounts_of_device(mounts_open(pid), object->device);
	return fmemopen(*lines, strlen(*lines), "r");
}

/*
 * The full path of @path in @object's file system, or without one its mount point. Our own view
 * comes first, since it is the same for every container that shares the file.
 */
static char *full_path(struct objects *objects, const struct kontend_object *object,
		       const struct kontend_key *key, const char *path)
{
	const uint32_t viewers[] = { 0, key->waiter.pid, object->task.pid, key->holder.pid };
	char *full = NULL;

	for (size_t i = 0; !full && i < ARRAY_SIZE(viewers); i++) {
		if (!(object->flags & KONTEND_OBJECT_UNMOUNTED) && (!i || viewers[i]))
			full = mounts_full_path(open_view(objects, object, viewers[i]),
						object->device, path);
	}
	return full ?: xasprintf("%s:%s", object->source, path ?: "/");
}

static char *name_file(struct objects *objects, const struct kontend_object *object,
		       const struct kontend_key *key)
{
	char *name;

	if (!object->path[0]) {
		char *mount = full_path(objects, object, key, NULL);

		name = xasprintf("inode %" PRIu64 " on %s", (uint64_t)object->inode, mount);
		free(mount);
	} else if (object->flags & KONTEND_OBJECT_CUT) {
		name = xasprintf(".../%s", object->path);
	} else if (object->path[0] == '/') {
		name = full_path(objects, object, key, object->path);
	} else {
		name = xasprintf("%s", object->path);
	}
	if (object->flags & KONTEND_OBJECT_DELETED)
		xappendf(&name, " (deleted)");
	return name;
}

static void append_address(char **name, const char *before, const struct kontend_object *object,
			   int end)
{
	char text[INET6_ADDRSTRLEN];

	inet_ntop(object->family, object->addresses[end], text, sizeof(text));
	if (object->family == AF_INET6)
		xappendf(name, "%s[%s]:%u", before, text, object->ports[end]);
	else
		xappendf(name, "%s%s:%u", before, text, object->ports[end]);
}

static const char *protocol_name(const struct kontend_object *object)
{
	switch (object->protocol) {
	case IPPROTO_TCP:
		return "tcp";
	case IPPROTO_MPTCP:
		return "mptcp";
	case IPPROTO_UDP:
		return "udp";
	default:
		return object->family == AF_UNIX ? "unix" : "socket";
	}
}

static char *name_socket(const struct kontend_object *object)
{
	char *name = xasprintf("%s", protocol_name(object));

	if (object->path[0])
		xappendf(&name, " %s%s", object->flags & KONTEND_OBJECT_PEER ? "-> " : "",
			 object->path);
	else if (object->inode)
		xappendf(&name, " inode %" PRIu64, (uint64_t)object->inode);
	if (object->ports[0])
		append_address(&name, " ", object, 0);
	if (object->ports[1])
		append_address(&name, " -> ", object, 1);
	return name;
}

/* Returns NULL for a later module's kind. */
static char *name_object(struct objects *objects, const struct kontend_object *object,
			 const struct kontend_key *key)
{
	const struct kontend_task *task = &object->task;

	switch (object->id & KONTEND_OBJECT_KIND_MASK) {
	case KONTEND_OBJECT_FILE:
		return name_file(objects, object, key);
	case KONTEND_OBJECT_SUPERBLOCK:
	case KONTEND_OBJECT_JOURNAL:
		return full_path(objects, object, key, NULL);
	case KONTEND_OBJECT_PROCESS:
		return task_label(objects->capture,
				  capture_add_string(objects->capture, task->comm,
						     sizeof(task->comm)),
				  task->pid);
	case KONTEND_OBJECT_SOCKET:
		return name_socket(object);
	default:
		return NULL;
	}
}

/* A workload can make new objects without end, and each name stays in the dictionary. */
static bool deserves_name(const struct objects *objects, uint64_t waited_ns)
{
	uint32_t count = objects->names.count;

	return count < OBJECTS_ALWAYS_NAMED ||
	       waited_ns >> MIN((count - OBJECTS_ALWAYS_NAMED) / NAMED_PER_DOUBLING, 63U) >=
		       FIRST_THRESHOLD_NS;
}

uint32_t objects_name(struct objects *objects, const struct kontend_key *key,
		      struct seen_object seen)
{
	const uint64_t instance[] = { key->lock, seen.id };
	struct kontend_object object;
	uint32_t *id;
	char *name;

	if (!(seen.id & ~KONTEND_OBJECT_KIND_MASK))
		return 0;
	id = intern_find(&objects->names, instance, sizeof(instance));
	if (id)
		return *id;
	object = (struct kontend_object){ .size = sizeof(object), .id = seen.id };
	if (!deserves_name(objects, seen.waited_ns) ||
	    objects->layout->get_object(objects->layout, &object))
		return 0;
	name = name_object(objects, &object, key);
	id = intern_get(&objects->names, instance, sizeof(instance), NULL);
	*id = name ? capture_add_text(objects->capture, name) : 0;
	free(name);
	return *id;
}

struct objects *objects_new(struct capture *capture, const struct kernel_layout *layout)
{
	struct objects *objects = xcalloc(1, sizeof(*objects));

	objects->capture = capture;
	objects->layout = layout;
	objects->names.value_size = sizeof(uint32_t);
	objects->views.value_size = sizeof(char *);
	return objects;
}

void objects_forget_ids(struct objects *objects)
{
	intern_clear(&objects->names);
}

void objects_end_period(struct objects *objects)
{
	forget_views(objects);
}

void objects_free(struct objects *objects)
{
	if (!objects)
		return;
	objects_forget_ids(objects);
	forget_views(objects);
	free(objects);
}
