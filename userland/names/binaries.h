/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The files that processes run. Each is opened as soon as it is seen, while its
 * process and container exist, and read only when one of its symbols is needed.
 */
#ifndef NAMES_BINARIES_H
#define NAMES_BINARIES_H

#include <stdint.h>

#include "util/intern.h"

#define BUILD_ID_MAX_BYTES 20

/* What tells a file from another at the same path: a build id's start, or else its inode. */
struct file_identity {
	uint64_t device; /* 0 if unknown */
	uint64_t inode;
	uint32_t build_id_bytes;
	uint8_t build_id[BUILD_ID_MAX_BYTES];
};

/* Executable memory of a process. */
struct file_mapping {
	uint64_t start;
	uint64_t end; /* 0 if only the file is known */
	uint64_t offset;
	struct file_identity identity;
	const char *path; /* as the process sees it */
};

struct binary;

struct binaries {
	struct intern files; /* identity and path -> struct binary */
};

void binaries_init(struct binaries *binaries);
void binaries_destroy(struct binaries *binaries);

/* A reference to @mapping's file. @pid is its process in /proc, or 0 if it has none there. */
struct binary *binaries_get(struct binaries *binaries, uint32_t pid,
			    const struct file_mapping *mapping);
void binary_hold(struct binary *binary);
/* The last reference closes the file. */
void binary_put(struct binary *binary);

/* One file is two binaries if it was seen both with and without its build id. */
bool binary_same(const struct binary *a, const struct binary *b);
bool binary_is(const struct binary *binary, const struct file_identity *identity);
const char *binary_path(const struct binary *binary);
/*
 * The demangled name of the function at @file_offset, for the caller to free, and in
 * @function_offset how far into it that is. NULL if unknown.
 */
char *binary_function(struct binary *binary, uint64_t file_offset, uint64_t *function_offset);
/* The file as libdw has it, and in @address where @file_offset is in that; or NULL. */
struct Dwfl_Module *binary_module(struct binary *binary, uint64_t file_offset, uint64_t *address);
/* As binary_function() for a function or a variable, by the @address that the file has for it. */
char *binary_symbol(struct binary *binary, uint64_t address, uint64_t *symbol_offset);
/* As inlines_find(); none if the file has no DWARF. */
size_t binary_inlined(struct binary *binary, uint64_t address, char **functions, size_t capacity);

#endif
