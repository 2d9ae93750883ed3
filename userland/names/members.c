// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/members.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <dirent.h>
#include <linux/kontend.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/lock_types.h"
#include "util/alloc.h"
#include "util/intern.h"

#define MAX_NESTING 32
/* A variable is padded at most up to the next one's cache line. */
#define MAX_PADDING 127

struct members {
	const char *directory;
	struct btf *kernel;
	struct btf **modules;
	size_t nr_modules;
	size_t modules_capacity;
	bool tried_kernel;
	bool tried_modules;
	struct intern tags; /* tag -> struct tag */
};

struct definition {
	const struct btf *btf;
	uint32_t id;
};

/* Where the structures with one tag are. Files can each have their own. */
struct tag {
	struct definition *definitions;
	size_t count;
	size_t capacity;
	bool searched_modules;
};

struct search {
	const struct btf *btf;
	uint8_t lock_type;
	enum member_result result;
	char *name;
};

/* What the kernel passes to its slow path, for each type of lock. */
static const char *const primitives[MAX_LOCK_TYPES][2] = {
	[KONTEND_LOCK_SPINLOCK] = { "qspinlock" },
	[KONTEND_LOCK_RWLOCK_READ] = { "qrwlock" },
	[KONTEND_LOCK_RWLOCK_WRITE] = { "qrwlock" },
	[KONTEND_LOCK_MUTEX] = { "mutex" },
	[KONTEND_LOCK_RWSEM_READ] = { "rw_semaphore", "rwbase_rt" },
	[KONTEND_LOCK_RWSEM_WRITE] = { "rw_semaphore", "rwbase_rt" },
	[KONTEND_LOCK_PERCPU_RWSEM_READ] = { "percpu_rw_semaphore" },
	[KONTEND_LOCK_PERCPU_RWSEM_WRITE] = { "percpu_rw_semaphore" },
	[KONTEND_LOCK_RT_MUTEX] = { "rt_mutex_base" },
	[KONTEND_LOCK_SEMAPHORE] = { "semaphore" },
};

/* Structures and members that only wrap a primitive: what is in them adds nothing to a name. */
static const char *const wrapper_tags[] = { "lockref", "spinlock", NULL };
static const char *const wrapper_members[] = { "raw_lock", "rtmutex", "rwbase", NULL };

/* Names start afresh at these, so that every file system's inode.i_rwsem is one class. */
static const char *const base_tags[] = { "inode",  "address_space", "sock", "socket",
					 "lruvec", "zone",	    NULL };

static bool listed(const char *const *list, const char *name)
{
	while (*list && strcmp(*list, name) != 0)
		list++;
	return *list;
}

static const char *short_tag(const char *tag)
{
	if (!strcmp(tag, "mm_struct"))
		return "mm";
	return strcmp(tag, "sighand_struct") ? tag : "sighand";
}

static bool is_primitive(const char *tag, uint8_t lock_type)
{
	const char *const *tags = primitives[lock_type];

	return (tags[0] && !strcmp(tag, tags[0])) || (tags[1] && !strcmp(tag, tags[1]));
}

static void note_lock(struct search *search, const char *path)
{
	if (search->result == MEMBER_FOUND && strcmp(search->name, path) != 0) {
		search->result = MEMBER_UNSURE;
	} else if (search->result != MEMBER_UNSURE) {
		search->result = MEMBER_FOUND;
		snprintf(search->name, MEMBER_NAME_BYTES, "%s", path);
	}
}

/* Look @offset bytes into type @id, which is called @path. Returns true if raw bytes are there. */
static bool descend(struct search *search, uint32_t id, uint32_t offset, const char *path,
		    bool wrapped, unsigned int depth)
{
	const struct btf *btf = search->btf;
	const struct btf_type *type = btf__type_by_id(btf, btf__resolve_type(btf, id));
	char inner[MEMBER_NAME_BYTES];
	const char *tag;
	bool raw = false;

	if (!type || depth > MAX_NESTING)
		return true;
	if (btf_is_array(type)) {
		int64_t size = btf__resolve_size(btf, btf_array(type)->type);

		id = btf__resolve_type(btf, btf_array(type)->type);
		if (size <= 0 || btf_is_int(btf__type_by_id(btf, id)))
			return true;
		snprintf(inner, sizeof(inner), "%s[]", path);
		return descend(search, id, offset % size, inner, wrapped, depth + 1);
	}
	/* The bit operations take an unsigned long. */
	if (search->lock_type == KONTEND_LOCK_BIT && !offset && btf_is_int(type) &&
	    type->size == sizeof(uint64_t))
		note_lock(search, path);
	if (!btf_is_composite(type))
		return false;

	tag = btf__name_by_offset(btf, type->name_off);
	if (!offset && is_primitive(tag, search->lock_type)) {
		note_lock(search, path);
		return false;
	}
	if (listed(base_tags, tag))
		path = tag;
	wrapped |= listed(wrapper_tags, tag);
	for (unsigned int i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *name = btf__name_by_offset(btf, member->name_off);
		uint32_t start = btf_member_bit_offset(type, i) / 8;

		if (offset < start || offset - start >= btf__resolve_size(btf, member->type))
			continue;
		if (wrapped || !*name || listed(wrapper_members, name))
			snprintf(inner, sizeof(inner), "%s", path);
		else
			snprintf(inner, sizeof(inner), "%s.%s", path, name);
		raw |= descend(search, member->type, offset - start, inner, wrapped, depth + 1);
	}
	return raw;
}

static struct btf *parse(const struct members *members, const char *name, struct btf *base)
{
	char *path = xasprintf("%s/%s", members->directory, name);
	struct btf *btf;

	libbpf_set_print(NULL);
	btf = btf__parse_raw_split(path, base);
	free(path);
	return btf;
}

static void load_modules(struct members *members)
{
	DIR *directory = opendir(members->directory);
	const struct dirent *entry;

	members->tried_modules = true;
	if (!directory)
		return;
	while ((entry = readdir(directory))) {
		struct btf *btf;

		if (entry->d_name[0] == '.' || !strcmp(entry->d_name, "vmlinux"))
			continue;
		btf = parse(members, entry->d_name, members->kernel);
		if (!btf)
			continue;
		members->modules = xgrow(members->modules, &members->modules_capacity,
					 members->nr_modules + 1, sizeof(struct btf *));
		members->modules[members->nr_modules++] = btf;
	}
	closedir(directory);
}

static void collect(struct tag *tag, const char *name, const struct btf *btf, uint32_t first_id)
{
	for (uint32_t id = first_id, count = btf__type_cnt(btf); id < count; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (!btf_is_struct(type) ||
		    strcmp(btf__name_by_offset(btf, type->name_off), name) != 0)
			continue;
		tag->definitions = xgrow(tag->definitions, &tag->capacity, tag->count + 1,
					 sizeof(*tag->definitions));
		tag->definitions[tag->count++] = (struct definition){ btf, id };
	}
}

static enum member_result search_tag(const struct tag *tag, const struct member_query *query,
				     char *name)
{
	struct search search = { .lock_type = query->lock_type, .result = MEMBER_NO_TYPE };
	bool raw = false;

	search.name = name;
	for (size_t i = 0; i < tag->count; i++) {
		const struct definition *definition = &tag->definitions[i];
		uint32_t size = btf__type_by_id(definition->btf, definition->id)->size;

		if (size < query->min_size || size > query->max_size)
			continue;
		if (search.result == MEMBER_NO_TYPE)
			search.result = MEMBER_NO_LOCK;
		search.btf = definition->btf;
		raw |= descend(&search, definition->id, query->offset, short_tag(query->type),
			       false, 0);
	}
	return search.result == MEMBER_NO_LOCK && raw ? MEMBER_UNSURE : search.result;
}

static bool has_kernel(struct members *members)
{
	if (!members->tried_kernel)
		members->kernel = parse(members, "vmlinux", NULL);
	members->tried_kernel = true;
	return members->kernel;
}

enum member_result members_find(struct members *members, const struct member_query *query,
				char name[MEMBER_NAME_BYTES])
{
	enum member_result result;
	struct tag *tag;
	bool added;

	if (!has_kernel(members) || query->lock_type >= MAX_LOCK_TYPES)
		return MEMBER_NO_TYPE;

	tag = intern_get(&members->tags, query->type, strlen(query->type), &added);
	if (added)
		collect(tag, query->type, members->kernel, 1);
	result = search_tag(tag, query, name);
	if (result != MEMBER_NO_TYPE || tag->searched_modules)
		return result;

	if (!members->tried_modules)
		load_modules(members);
	for (size_t i = 0; i < members->nr_modules; i++)
		collect(tag, query->type, members->modules[i], btf__type_cnt(members->kernel));
	tag->searched_modules = true;
	return search_tag(tag, query, name);
}

/*
 * Search the variables called @query->name from @first_id on, or else the structures called
 * @query->type. Most kernels have only their per-CPU variables in BTF.
 */
static void search_variable(struct search *search, const struct variable_query *query,
			    unsigned int kind, uint32_t first_id)
{
	const char *wanted = kind == BTF_KIND_VAR ? query->name : query->type;
	const struct btf *btf = search->btf;

	for (uint32_t id = first_id, count = btf__type_cnt(btf); id < count; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		int64_t size;

		if (btf_kind(type) != kind ||
		    strcmp(btf__name_by_offset(btf, type->name_off), wanted) != 0)
			continue;
		size = btf__resolve_size(btf, id);
		if (size <= (int64_t)query->offset || (uint64_t)size > query->extent ||
		    (kind == BTF_KIND_STRUCT && query->extent - size > MAX_PADDING))
			continue;
		if (search->result == MEMBER_NO_TYPE)
			search->result = MEMBER_NO_LOCK;
		descend(search, id, query->offset, query->name, false, 0);
	}
}

static bool has_btf(const struct members *members, const char *module)
{
	char *path = xasprintf("%s/%s", members->directory, module);
	bool has = !access(path, R_OK);

	free(path);
	return has;
}

bool members_find_in_variable(struct members *members, const struct variable_query *query,
			      char name[MEMBER_NAME_BYTES])
{
	struct search search = { .lock_type = query->lock_type, .result = MEMBER_NO_TYPE };
	struct btf *module = NULL;

	if (query->lock_type >= MAX_LOCK_TYPES || query->offset > INT32_MAX ||
	    (*query->module && !has_btf(members, query->module)) || !has_kernel(members))
		return false;
	if (*query->module)
		module = parse(members, query->module, members->kernel);
	search.btf = *query->module ? module : members->kernel;
	search.name = name;
	if (search.btf)
		search_variable(&search, query, BTF_KIND_VAR,
				module ? btf__type_cnt(members->kernel) : 1);
	if (search.btf && search.result == MEMBER_NO_TYPE)
		search_variable(&search, query, BTF_KIND_STRUCT, 1);
	btf__free(module);
	return search.result == MEMBER_FOUND;
}

struct members *members_new(const char *directory)
{
	struct members *members = xcalloc(1, sizeof(*members));

	members->directory = directory;
	members->tags.value_size = sizeof(struct tag);
	return members;
}

void members_forget_modules(struct members *members)
{
	for (uint32_t id = 0; id < members->tags.count; id++)
		free(((struct tag *)intern_value(&members->tags, id))->definitions);
	intern_clear(&members->tags);
	while (members->nr_modules)
		btf__free(members->modules[--members->nr_modules]);
	members->tried_modules = false;
}

void members_free(struct members *members)
{
	if (!members)
		return;
	members_forget_modules(members);
	btf__free(members->kernel);
	free(members->modules);
	free(members);
}
