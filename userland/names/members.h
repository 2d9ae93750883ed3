/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which member of a kernel structure a lock is, from the kernel's BTF. */
#ifndef NAMES_MEMBERS_H
#define NAMES_MEMBERS_H

#include <stdbool.h>
#include <stdint.h>

#define MEMBER_NAME_BYTES 192

struct members;

/* A structure, and a lock that may be in it. */
struct member_query {
	const char *type; /* the structure's tag */
	uint32_t min_size; /* a structure of another size is not the one that is meant */
	uint32_t max_size;
	uint32_t offset;
	uint8_t lock_type; /* KONTEND_LOCK_* */
};

/* A static variable, and a lock in it. */
struct variable_query {
	const char *name;
	const char *module; /* "" for the kernel itself */
	const char *type; /* the tag of the structure that it may be */
	uint64_t extent; /* its size, and any padding after it */
	uint64_t offset;
	uint8_t lock_type;
};

enum member_result {
	MEMBER_NO_TYPE, /* there is no such structure, or no BTF */
	MEMBER_NO_LOCK, /* it has no lock of that type at that offset */
	MEMBER_UNSURE, /* it has raw bytes there, or more than one lock */
	MEMBER_FOUND,
};

/* @directory holds vmlinux and a file for each module. They are read when first needed. */
struct members *members_new(const char *directory);
void members_free(struct members *members);
/* Call when modules have come or gone. */
void members_forget_modules(struct members *members);

/* With MEMBER_FOUND, @name reads like "inode.i_rwsem". */
enum member_result members_find(struct members *members, const struct member_query *query,
				char name[MEMBER_NAME_BYTES]);
/* If BTF leaves no doubt, @name reads like "rcu_state.node[].lock". */
bool members_find_in_variable(struct members *members, const struct variable_query *query,
			      char name[MEMBER_NAME_BYTES]);

#endif
