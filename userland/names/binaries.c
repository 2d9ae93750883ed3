// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/binaries.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "names/debug_files.h"
#include "names/demangle.h"
#include "names/inlines.h"
#include "names/mmap_lock.h"
#include "util/alloc.h"
#include "util/message.h"

/* File descriptors that are left for the rest of the command. */
#define SPARE_FDS 128
#define NOBODY 65534

struct binary {
	const char *path;
	unsigned int references;
	bool open;
	int fd;
	struct stat status; /* when it was opened */
	char *container_path; /* where we reach it, if that is not @path */
	Dwfl *dwfl;
	Dwfl_Module *module;
	bool has_symbols;
	bool tried_dwarf; /* it is large, and only some callers need it */
	Dwarf *dwarf;
	Dwarf_Addr dwarf_bias;
};

/* Open the file behind the O_PATH @handle, and close that. A device or a pipe is never opened. */
static int open_regular(int handle, struct stat *status)
{
	char link[32];
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	if (!fstat(handle, status) && S_ISREG(status->st_mode))
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(handle);
	return fd;
}

static bool has_build_id(int fd, const struct file_identity *identity)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *id;
	bool same = elf && dwelf_elf_gnu_build_id(elf, &id) >= (ssize_t)identity->build_id_bytes &&
		    !memcmp(id, identity->build_id, identity->build_id_bytes);

	elf_end(elf);
	return same;
}

static bool may_keep(int fd)
{
	static bool warned;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || (rlim_t)fd + SPARE_FDS < limit.rlim_cur)
		return true;
	limit.rlim_cur = limit.rlim_max;
	if (!setrlimit(RLIMIT_NOFILE, &limit) && (rlim_t)fd + SPARE_FDS < limit.rlim_cur)
		return true;
	if (!warned)
		message("too many programs are running to keep their files open, so some application frames will have no names; raise 'ulimit -Hn'");
	warned = true;
	return false;
}

/* Overlays and btrfs show another device than they map, so a process's own view is trusted. */
static bool try_open(struct binary *binary, int handle, const struct file_identity *identity,
		     bool own_view)
{
	int fd = open_regular(handle, &binary->status);
	bool same;

	if (fd < 0)
		return false;
	if (identity->build_id_bytes)
		same = has_build_id(fd, identity);
	else
		same = binary->status.st_ino == identity->inode &&
		       (own_view || !identity->device || binary->status.st_dev == identity->device);
	binary->open = same && may_keep(fd);
	binary->fd = fd;
	if (!binary->open)
		close(fd);
	return binary->open;
}

/* The mapping itself comes last, since it takes the process's mmap_lock. */
static void open_binary(struct binary *binary, uint32_t pid, const struct file_mapping *mapping)
{
	const struct file_identity *identity = &mapping->identity;
	char *path;

	if (try_open(binary, open(mapping->path, O_PATH | O_CLOEXEC), identity, false) || !pid)
		return;
	path = xasprintf("/proc/%u/root%s", pid, mapping->path);
	if (try_open(binary, open(path, O_PATH | O_CLOEXEC), identity, true)) {
		binary->container_path = path;
		return;
	}
	free(path);
	if (mapping->end)
		try_open(binary,
			 mmap_lock_open_mapped(pid, mapping->start, mapping->end,
					       MMAP_LOCK_PATIENCE_MS),
			 identity, true);
}

static void close_binary(struct binary *binary)
{
	dwfl_end(binary->dwfl);
	binary->dwfl = NULL;
	binary->module = NULL;
	binary->tried_dwarf = false;
	if (binary->open)
		close(binary->fd);
	binary->open = false;
	free(binary->container_path);
	binary->container_path = NULL;
}

struct binary *binaries_get(struct binaries *binaries, uint32_t pid,
			    const struct file_mapping *mapping)
{
	struct {
		struct file_identity identity;
		char path[PATH_MAX];
	} key;
	size_t length = strnlen(mapping->path, sizeof(key.path));
	struct binary *binary;
	uint32_t id;

	key.identity = mapping->identity;
	memcpy(key.path, mapping->path, length);
	id = intern_add(&binaries->files, &key, sizeof(key.identity) + length);
	binary = intern_value(&binaries->files, id);
	binary->path = (const char *)intern_key(&binaries->files, id, NULL) + sizeof(key.identity);
	binary->references++;
	if (!binary->open && mapping->path[0] == '/' && mapping->path[1] != '/')
		open_binary(binary, pid, mapping);
	return binary;
}

void binary_hold(struct binary *binary)
{
	binary->references++;
}

void binary_put(struct binary *binary)
{
	if (!--binary->references)
		close_binary(binary);
}

bool binary_same(const struct binary *a, const struct binary *b)
{
	return a == b || (a->open && b->open && a->status.st_dev == b->status.st_dev &&
			  a->status.st_ino == b->status.st_ino);
}

bool binary_is(const struct binary *binary, const struct file_identity *identity)
{
	if (!binary->open)
		return false;
	if (identity->build_id_bytes)
		return has_build_id(binary->fd, identity);
	return binary->status.st_ino == identity->inode;
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

/* A container's root is not ours. */
static struct file_owner owner_of(const struct binary *binary)
{
	if (binary->container_path)
		return (struct file_owner){ NOBODY, NOBODY };
	return (struct file_owner){ binary->status.st_uid, binary->status.st_gid };
}

static void load(struct binary *binary)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	const char *path = binary->container_path ?: binary->path;
	int fd;

	binary->dwfl = dwfl_begin(&callbacks);
	fd = binary->dwfl ? fcntl(binary->fd, F_DUPFD_CLOEXEC, 0) : -1;
	if (fd < 0)
		return;
	binary->module = dwfl_report_elf(binary->dwfl, binary->path, path, fd, 0, true);
	dwfl_report_end(binary->dwfl, NULL, NULL);
	if (binary->module)
		binary->has_symbols = debug_files_load_symbols(binary->module, owner_of(binary));
	else
		close(fd);
}

/* Once its processes have exited, a file can be written over in place. */
static bool unchanged(const struct binary *binary)
{
	struct stat now;

	return !fstat(binary->fd, &now) && now.st_size == binary->status.st_size &&
	       now.st_mtim.tv_sec == binary->status.st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == binary->status.st_mtim.tv_nsec;
}

/* The file's ELF, or NULL. Its addresses are those of its module, minus @bias. */
static Elf *get_elf(struct binary *binary, GElf_Addr *bias)
{
	if (binary->open && !unchanged(binary))
		close_binary(binary);
	if (binary->open && !binary->dwfl)
		load(binary);
	return binary->module ? dwfl_module_getelf(binary->module, bias) : NULL;
}

char *binary_symbol(struct binary *binary, uint64_t address, uint64_t *symbol_offset)
{
	GElf_Addr bias;
	GElf_Off offset;
	GElf_Sym symbol;
	const char *name;

	if (!get_elf(binary, &bias) || !binary->has_symbols)
		return NULL;
	name = dwfl_module_addrinfo(binary->module, address + bias, &offset, &symbol, NULL, NULL,
				    NULL);
	/* In a stripped file the nearest symbol may be another's. */
	if (!name || offset >= symbol.st_size)
		return NULL;
	*symbol_offset = offset;
	return demangle(name);
}

/* The address that the file has for @file_offset. */
static bool find_address(Elf *elf, uint64_t file_offset, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t offset = file_offset - segment.p_offset;

		if (segment.p_type == PT_LOAD && offset < segment.p_filesz) {
			*address = segment.p_vaddr + offset;
			return true;
		}
	}
	return false;
}

char *binary_function(struct binary *binary, uint64_t file_offset, uint64_t *function_offset)
{
	uint64_t address;
	GElf_Addr bias;

	if (!find_address(get_elf(binary, &bias), file_offset, &address))
		return NULL;
	return binary_symbol(binary, address, function_offset);
}

Dwfl_Module *binary_module(struct binary *binary, uint64_t file_offset, uint64_t *address)
{
	GElf_Addr bias;

	if (!find_address(get_elf(binary, &bias), file_offset, address))
		return NULL;
	*address += bias;
	return binary->module;
}

size_t binary_inlined(struct binary *binary, uint64_t address, char **functions, size_t capacity)
{
	GElf_Addr bias;

	if (!get_elf(binary, &bias))
		return 0;
	if (!binary->tried_dwarf)
		binary->dwarf = debug_files_load_dwarf(binary->module, owner_of(binary),
						       &binary->dwarf_bias);
	binary->tried_dwarf = true;
	if (!binary->dwarf)
		return 0;
	return inlines_find(binary->dwarf, address + bias - binary->dwarf_bias, functions,
			    capacity);
}

void binaries_init(struct binaries *binaries)
{
	elf_version(EV_CURRENT);
	*binaries = (struct binaries){ .files.value_size = sizeof(struct binary) };
}

void binaries_destroy(struct binaries *binaries)
{
	for (uint32_t id = 0; id < binaries->files.count; id++)
		close_binary(intern_value(&binaries->files, id));
	intern_clear(&binaries->files);
}
