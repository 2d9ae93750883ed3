// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/binaries.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "names/demangle.h"
#include "names/inlines.h"
#include "util/message.h"

/* File descriptors that are left for the rest of the command. */
#define SPARE_FDS 128

struct binary {
	const char *path;
	unsigned int references;
	bool open;
	int fd;
	struct stat status; /* when it was opened */
	Dwfl *dwfl;
	Dwfl_Module *module;
};

/* Whatever is at @path, a device or a pipe is never really opened. */
static int open_regular(const char *path, struct stat *status)
{
	int handle = open(path, O_PATH | O_CLOEXEC), fd = -1;
	char link[32];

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
static bool try_open(struct binary *binary, const char *path, const struct file_identity *identity,
		     bool own_view)
{
	int fd = open_regular(path, &binary->status);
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

static void open_binary(struct binary *binary, uint32_t pid, const struct file_mapping *mapping)
{
	char path[PATH_MAX + 64];

	if (pid && mapping->end) {
		snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
			 mapping->start, mapping->end);
		if (try_open(binary, path, &mapping->identity, true))
			return;
	}
	if (pid) {
		snprintf(path, sizeof(path), "/proc/%u/root%s", pid, mapping->path);
		if (try_open(binary, path, &mapping->identity, true))
			return;
	}
	try_open(binary, mapping->path, &mapping->identity, false);
}

static void close_binary(struct binary *binary)
{
	dwfl_end(binary->dwfl);
	binary->dwfl = NULL;
	binary->module = NULL;
	if (binary->open)
		close(binary->fd);
	binary->open = false;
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

/* In place of libdw's own searches, which go on to ask debuginfod servers. */
static int find_local_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
				const char *file, const char *debuglink, GElf_Word crc,
				char **found)
{
	char hex[2 * BUILD_ID_MAX_BYTES + 1], path[128];
	const unsigned char *id;
	struct stat status;
	GElf_Addr address;
	int bytes = dwfl_module_build_id(module, &id, &address);

	if (bytes < 2 || bytes > BUILD_ID_MAX_BYTES)
		return -1;
	for (int i = 0; i < bytes; i++)
		snprintf(hex + 2 * i, 3, "%02x", id[i]);
	snprintf(path, sizeof(path), "/usr/lib/debug/.build-id/%.2s/%s.debug", hex, hex + 2);
	return open_regular(path, &status);
}

static void load(struct binary *binary)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_local_debuginfo };
	int fd;

	binary->dwfl = dwfl_begin(&callbacks);
	fd = binary->dwfl ? fcntl(binary->fd, F_DUPFD_CLOEXEC, 0) : -1;
	if (fd < 0)
		return;
	binary->module = dwfl_report_elf(binary->dwfl, binary->path, binary->path, fd, 0, true);
	if (!binary->module)
		close(fd);
	dwfl_report_end(binary->dwfl, NULL, NULL);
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

	if (!get_elf(binary, &bias))
		return NULL;
	name = dwfl_module_addrinfo(binary->module, address + bias, &offset, &symbol, NULL, NULL,
				    NULL);
	/* In a stripped file the nearest symbol may be another's. */
	if (!name || offset >= symbol.st_size)
		return NULL;
	*symbol_offset = offset;
	return demangle(name);
}

char *binary_function(struct binary *binary, uint64_t file_offset, uint64_t *function_offset)
{
	GElf_Addr bias;
	Elf *elf = get_elf(binary, &bias);
	GElf_Phdr segment;

	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t offset = file_offset - segment.p_offset;

		if (segment.p_type == PT_LOAD && offset < segment.p_filesz)
			return binary_symbol(binary, segment.p_vaddr + offset, function_offset);
	}
	return NULL;
}

size_t binary_inlined(struct binary *binary, uint64_t address, char **functions, size_t capacity)
{
	GElf_Addr bias, dwarf_bias;
	Dwarf *dwarf;

	if (!get_elf(binary, &bias))
		return 0;
	dwarf = dwfl_module_getdwarf(binary->module, &dwarf_bias);
	return dwarf ? inlines_find(dwarf, address + bias - dwarf_bias, functions, capacity) : 0;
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
