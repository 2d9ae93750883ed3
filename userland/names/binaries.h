/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The files that processes run. Each is opened as soon as it is seen, while its
 * process and container exist, and read only when one of its symbols is needed.
 */
#ifndef NAMES_BINARIES_H
#define NAMES_BINARIES_H

#include <stdint.h>

#include "names/inlines.h"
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
	struct intern files; /* identity and path -> struct binary * */
	struct intern device_pairs; /* a file system's device by stat(), and in mappings */
	uint64_t last_serial;
};

void binaries_init(struct binaries *binaries);
void binaries_destroy(struct binaries *binaries);
/* This may free those that have no references. */
void binaries_end_period(struct binaries *binaries);

/* A reference to @mapping's file. @pid is its process in /proc, or 0 if it has none there. */
struct binary *binaries_get(struct binaries *binaries, uint32_t pid,
			    const struct file_mapping *mapping);
void binary_hold(struct binary *binary);
/* The last reference closes the file. */
void binary_put(struct binary *binary);

/* One file is two binaries if it was seen both with and without its build id. */
bool binary_same(const struct binary *a, const struct binary *b);
bool binary_is(const struct binary *binary, const struct file_identity *identity);
/* This tells it from an earlier file that had its path and its inode. */
uint64_t binary_modified_ns(const struct binary *binary);
/* Unlike its address, this is never given to another binary, so a cache can go by it. */
uint64_t binary_serial(const struct binary *binary);
const char *binary_path(const struct binary *binary);
/* The file as libdw has it, and in @address where @file_offset is in that; or NULL. */
struct Dwfl_Module *binary_module(struct binary *binary, uint64_t file_offset, uint64_t *address);
/* The address that the file has for @file_offset; that offset itself if it cannot be read. */
uint64_t binary_address(struct binary *binary, uint64_t file_offset);
/*
 * Is *@address in the variables of the file, whose code is at @mapping? Then it becomes the one
 * that the file has for it. The functions below all take such addresses.
 */
bool binary_holds_data(struct binary *binary, const struct file_mapping *mapping,
		       uint64_t *address);

/*
 * The demangled name of the function or variable at @address, for the caller to free, and in
 * @symbol_offset how far into it that is. NULL if unknown.
 */
char *binary_symbol(struct binary *binary, uint64_t address, uint64_t *symbol_offset);
/* "symbol", or "symbol+0x8" inside one, for the caller to free; or NULL. */
char *binary_variable(struct binary *binary, uint64_t address);
/* Is @address in a function that other files can call? */
bool binary_exports(struct binary *binary, uint64_t address);
/* As imports_find(), but demangled and for the caller to free. */
char *binary_import(struct binary *binary, uint64_t return_address);
/* The function of this file that the call before @return_address names, or 0. */
uint64_t binary_callee(struct binary *binary, uint64_t return_address);
/*
 * As inlines_find(). It returns 0 if the file has no DWARF, and -EAGAIN if the answer @is_urgent
 * and the DWARF is still being loaded.
 */
int binary_sources(struct binary *binary, uint64_t address, bool is_urgent,
		   struct source_frame *frames, size_t capacity);

#endif
