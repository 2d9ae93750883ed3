// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/binaries.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/wrappers.h"
#include "names/debug_files.h"
#include "names/demangle.h"
#include "names/elf_symbols.h"
#include "names/imports.h"
#include "names/maps.h"
#include "names/mmap_lock.h"
#include "os/clock.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/regular_file.h"

/* File descriptors that are left for the rest of the command. */
#define SPARE_FDS 128
#define NOBODY 65534
/* Up to this many files that no process runs any more keep their serial numbers. */
#define MAX_UNUSED 4096

struct binary {
	char *path;
	uint64_t serial;
	unsigned int references;
	bool open;
	int fd;
	struct stat status; /* when it was opened */
	char *container_path; /* where we reach it, if that is not @path */
	Dwfl *dwfl;
	Dwfl_Module *module;
	struct elf_symbols symbols;
	struct dwarf_file *dwarf; /* NULL until it is needed, since it is large */
};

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

/* Do mappings show @device for the file open as @fd? Asking is slow, so a yes is remembered. */
static bool is_on_device(struct binaries *binaries, int fd, const struct stat *status,
			 uint64_t device)
{
	const uint64_t pair[] = { status->st_dev, device };

	if (status->st_dev == device || intern_find(&binaries->device_pairs, pair, sizeof(pair)))
		return true;
	if (maps_device_of(fd) != device)
		return false;
	intern_add(&binaries->device_pairs, pair, sizeof(pair));
	return true;
}

/* A process's own view is trusted, since its mounts need not be among ours. */
static bool try_open(struct binaries *binaries, struct binary *binary, int handle,
		     const struct file_identity *identity, bool own_view)
{
	int fd = open_regular(handle, &binary->status);
	bool same;

	if (fd < 0)
		return false;
	if (identity->build_id_bytes)
		same = has_build_id(fd, identity);
	else
		same = binary->status.st_ino == identity->inode &&
		       (own_view || !identity->device ||
			is_on_device(binaries, fd, &binary->status, identity->device));
	binary->open = same && may_keep(fd);
	binary->fd = fd;
	if (!binary->open)
		close(fd);
	return binary->open;
}

/* The mapping itself comes last, since it takes the process's mmap_lock. */
static void open_binary(struct binaries *binaries, struct binary *binary, uint32_t pid,
			const struct file_mapping *mapping)
{
	const struct file_identity *identity = &mapping->identity;
	char *path;

	if (try_open(binaries, binary, open(mapping->path, O_PATH | O_CLOEXEC), identity, false) ||
	    !pid)
		return;
	path = xasprintf("/proc/%u/root%s", pid, mapping->path);
	if (try_open(binaries, binary, open(path, O_PATH | O_CLOEXEC), identity, true)) {
		binary->container_path = path;
		return;
	}
	free(path);
	if (mapping->end)
		try_open(binaries, binary,
			 mmap_lock_open_mapped(pid, mapping->start, mapping->end,
					       MMAP_LOCK_PATIENCE_MS),
			 identity, true);
}

static void close_binary(struct binary *binary)
{
	debug_files_close_dwarf(binary->dwarf);
	elf_symbols_clear(&binary->symbols);
	dwfl_end(binary->dwfl);
	binary->dwfl = NULL;
	binary->module = NULL;
	binary->dwarf = NULL;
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
	struct binary **slot, *binary;

	key.identity = mapping->identity;
	memcpy(key.path, mapping->path, length);
	slot = intern_get(&binaries->files, &key, sizeof(key.identity) + length, NULL);
	if (!*slot) {
		*slot = xcalloc(1, sizeof(**slot));
		(*slot)->path = xasprintf("%.*s", (int)length, key.path);
		(*slot)->serial = ++binaries->last_serial;
	}
	binary = *slot;
	binary->references++;
	if (!binary->open && mapping->path[0] == '/' && mapping->path[1] != '/')
		open_binary(binaries, binary, pid, mapping);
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

uint64_t binary_modified_ns(const struct binary *binary)
{
	return binary->status.st_mtim.tv_sec * NS_PER_SECOND + binary->status.st_mtim.tv_nsec;
}

uint64_t binary_serial(const struct binary *binary)
{
	return binary->serial;
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

static struct program_file program_file(const struct binary *binary)
{
	/* A container's root is not ours. */
	if (binary->container_path)
		return (struct program_file){ binary->container_path, binary->fd, NOBODY, NOBODY };
	return (struct program_file){ binary->path, binary->fd, binary->status.st_uid,
				      binary->status.st_gid };
}

static void load(struct binary *binary)
{
	const struct program_file file = program_file(binary);

	binary->module = debug_files_open(&file, &binary->dwfl);
	if (binary->module && debug_files_load_symbols(binary->module, &file))
		elf_symbols_load(&binary->symbols, binary->module);
}

/* Once its processes have exited, a file can be written over in place. */
static bool unchanged(const struct binary *binary)
{
	struct stat now;

	return !fstat(binary->fd, &now) && is_unchanged(&binary->status, &now);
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

static const struct elf_symbol *find_symbol(struct binary *binary, uint64_t address,
					    uint64_t *offset)
{
	const struct elf_symbol *symbol;
	GElf_Addr bias;

	if (!get_elf(binary, &bias))
		return NULL;
	symbol = elf_symbols_find(&binary->symbols, address + bias);
	if (symbol)
		*offset = address + bias - symbol->start;
	return symbol;
}

char *binary_symbol(struct binary *binary, uint64_t address, uint64_t *symbol_offset)
{
	const struct elf_symbol *symbol = find_symbol(binary, address, symbol_offset);

	return symbol ? demangle(symbol->name) : NULL;
}

char *binary_variable(struct binary *binary, uint64_t address)
{
	uint64_t offset;
	char *name = binary_symbol(binary, address, &offset);

	if (name && offset)
		xappendf(&name, "+0x%" PRIx64, offset);
	return name;
}

bool binary_exports(struct binary *binary, uint64_t address)
{
	uint64_t offset;
	const struct elf_symbol *symbol = find_symbol(binary, address, &offset);

	return symbol && symbol->exported;
}

char *binary_import(struct binary *binary, uint64_t return_address)
{
	GElf_Addr bias;
	Elf *elf = get_elf(binary, &bias);
	uint64_t target;
	const char *name = elf ? imports_find(elf, return_address, &target) : NULL;

	return name && *name ? demangle(name) : NULL;
}

uint64_t binary_callee(struct binary *binary, uint64_t return_address)
{
	GElf_Addr bias;
	Elf *elf = get_elf(binary, &bias);
	uint64_t target;

	return elf && !imports_find(elf, return_address, &target) ? target : 0;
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

Dwfl_Module *binary_module(struct binary *binary, uint64_t file_offset, uint64_t *address)
{
	GElf_Addr bias = 0;

	if (!find_address(get_elf(binary, &bias), file_offset, address))
		return NULL;
	*address += bias;
	return binary->module;
}

uint64_t binary_address(struct binary *binary, uint64_t file_offset)
{
	uint64_t address = file_offset;
	GElf_Addr bias;

	find_address(get_elf(binary, &bias), file_offset, &address);
	return address;
}

/* A mapping starts at a page, which can lie in the segment before that of its code. */
static bool find_load_bias(Elf *elf, const struct file_mapping *mapping, uint64_t *bias)
{
	GElf_Phdr segment;

	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    mapping->offset < segment.p_offset + segment.p_filesz &&
		    segment.p_offset < mapping->offset + (mapping->end - mapping->start)) {
			*bias = mapping->start - mapping->offset + segment.p_offset -
				segment.p_vaddr;
			return true;
		}
	}
	return false;
}

bool binary_holds_data(struct binary *binary, const struct file_mapping *mapping, uint64_t *address)
{
	GElf_Phdr segment;
	GElf_Addr bias;
	Elf *elf = get_elf(binary, &bias);

	if (!find_load_bias(elf, mapping, &bias))
		return false;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) &&
		    *address - bias - segment.p_vaddr < segment.p_memsz) {
			*address -= bias;
			return true;
		}
	}
	return false;
}

/* Every stack has frames of the C library, whose DWARF is slow to load and explains no wait. */
int binary_sources(struct binary *binary, uint64_t address, bool is_urgent,
		   struct source_frame *frames, size_t capacity)
{
	struct program_file file;
	GElf_Addr bias;
	Dwarf *dwarf;

	if (!get_elf(binary, &bias) || is_c_library(binary->path))
		return 0;
	file = program_file(binary);
	if (!binary->dwarf)
		binary->dwarf = debug_files_open_dwarf(&file, is_urgent);
	if (!debug_files_get_dwarf(binary->dwarf, is_urgent, &dwarf, &bias))
		return -EAGAIN;
	return dwarf ? inlines_find(dwarf, address + bias, frames, capacity) : 0;
}

void binaries_init(struct binaries *binaries)
{
	elf_version(EV_CURRENT);
	*binaries = (struct binaries){ .files.value_size = sizeof(struct binary *) };
}

static struct binary *binary_at(const struct binaries *binaries, uint32_t id)
{
	return *(struct binary **)intern_value(&binaries->files, id);
}

static void free_binary(struct binary *binary)
{
	close_binary(binary);
	free(binary->path);
	free(binary);
}

static bool free_if_unused(const void *key, void *value, void *data)
{
	struct binary *binary = *(struct binary **)value;

	if (binary->references)
		return false;
	free_binary(binary);
	return true;
}

void binaries_end_period(struct binaries *binaries)
{
	uint32_t nr_unused = 0;

	for (uint32_t id = 0; id < binaries->files.count; id++)
		nr_unused += !binary_at(binaries, id)->references;
	if (nr_unused > MAX_UNUSED)
		intern_remove_if(&binaries->files, free_if_unused, NULL);
	/* A later mount can get the same numbers. */
	intern_clear(&binaries->device_pairs);
}

void binaries_destroy(struct binaries *binaries)
{
	for (uint32_t id = 0; id < binaries->files.count; id++)
		free_binary(binary_at(binaries, id));
	intern_clear(&binaries->files);
	intern_clear(&binaries->device_pairs);
}
