// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/debug_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "os/clock.h"
#include "util/alloc.h"
#include "util/side_thread.h"

#define SERVERS_VARIABLE "DEBUGINFOD_URLS"
/* A link may lead to a pipe, whose opening never returns. Waiting for a disk does not count. */
#define PATIENCE_MS 1000
/* An urgent caller waits while a load uses this much CPU time. */
#define URGENT_CPU_NS (100 * NS_PER_MS)

enum state {
	AWAITED,
	SEARCHING, /* for a debug file; that reads the environment, so the load stays awaited */
	ALONE,
	UNWANTED, /* its thread frees it */
	LOADED,
};

struct load {
	_Atomic enum state state;
	struct side_thread side;
	Dwfl_Module *module;
	uid_t uid;
	gid_t gid;
	bool has_symbols;
};

struct dwarf_file {
	struct load load;
	bool is_joined;
	Dwfl *dwfl; /* its own, since libdw allows only one thread in each */
	Dwarf *dwarf;
	Dwarf_Addr bias;
};

static __thread struct load *own_load;
static atomic_uint late_loads;

static bool change_state(struct load *load, enum state from, enum state to)
{
	return atomic_compare_exchange_strong(&load->state, &from, to);
}

/* The standard search would ask servers, unless run_load() keeps their variable unset. */
static int find_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			  const char *path, const char *link, GElf_Word crc, char **found)
{
	int fd;

	if (!own_load || !change_state(own_load, AWAITED, SEARCHING))
		return dwfl_build_id_find_debuginfo(module, data, name, base, path, link, crc,
						    found);
	fd = dwfl_standard_find_debuginfo(module, data, name, base, path, link, crc, found);
	own_load->state = AWAITED;
	return fd;
}

Dwfl_Module *debug_files_open(const struct program_file *file, Dwfl **dwfl)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debuginfo };
	Dwfl_Module *module;
	int fd;

	*dwfl = dwfl_begin(&callbacks);
	fd = *dwfl ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
	if (fd < 0)
		return NULL;
	module = dwfl_report_elf(*dwfl, file->path, file->path, fd, 0, true);
	dwfl_report_end(*dwfl, NULL, NULL);
	if (!module)
		close(fd);
	return module;
}

/* These two ids belong to the calling thread alone. */
static struct load *begin_as_owner(struct side_thread *side)
{
	own_load = container_of(side, struct load, side);
	setfsgid(own_load->gid);
	setfsuid(own_load->uid);
	return own_load;
}

static void load_symbols(struct side_thread *side)
{
	struct load *load = begin_as_owner(side);

	load->has_symbols = dwfl_module_getsymtab(load->module) > 0;
}

static void free_dwarf(struct dwarf_file *file)
{
	dwfl_end(file->dwfl);
	free(file);
}

/* dwz moves what programs have in common to a file of its own, and names need that file. */
static void load_dwarf(struct side_thread *side)
{
	struct dwarf_file *file = container_of(begin_as_owner(side), struct dwarf_file, load);
	Dwarf_Addr dwarf_bias = 0, elf_bias = 0;
	Dwarf *dwarf = dwfl_module_getdwarf(file->load.module, &dwarf_bias);
	enum state state;
	const char *link;
	const void *id;

	if (dwarf && (dwarf_getalt(dwarf) || dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id) <= 0))
		file->dwarf = dwarf;
	dwfl_module_getelf(file->load.module, &elf_bias);
	file->bias = elf_bias - dwarf_bias;
	state = atomic_exchange(&file->load.state, LOADED);
	if (state == ALONE)
		late_loads++;
	else if (state == UNWANTED)
		free_dwarf(file);
}

/* Returns false if the thread goes on alone, which only one with a limit on its CPU time does. */
static bool await(struct load *load)
{
	while (!side_thread_join(&load->side, "S", PATIENCE_MS)) {
		if (!side_thread_is_over_limit(&load->side) && load->state != LOADED) {
			pthread_cancel(load->side.thread);
			pthread_join(load->side.thread, NULL);
			break;
		}
		if (change_state(load, AWAITED, ALONE))
			return false;
		load->side.cpu_limit_ns += URGENT_CPU_NS;
	}
	return true;
}

static bool run_load(struct load *load)
{
	const char *set = getenv(SERVERS_VARIABLE);
	char *servers = set ? xasprintf("%s", set) : NULL;
	bool has_ended;

	unsetenv(SERVERS_VARIABLE);
	has_ended = side_thread_start(&load->side) || await(load);
	/* A command that starts later inherits the variable. */
	if (servers)
		setenv(SERVERS_VARIABLE, servers, true);
	free(servers);
	return has_ended;
}

bool debug_files_load_symbols(Dwfl_Module *module, const struct program_file *file)
{
	struct load load = {
		.side.run = load_symbols, .module = module, .uid = file->uid, .gid = file->gid
	};

	run_load(&load);
	return load.has_symbols;
}

struct dwarf_file *debug_files_open_dwarf(const struct program_file *program, bool is_urgent)
{
	struct dwarf_file *file = xcalloc(1, sizeof(*file));

	file->load.side.run = load_dwarf;
	file->load.side.cpu_limit_ns = is_urgent ? URGENT_CPU_NS : 0;
	file->load.module = debug_files_open(program, &file->dwfl);
	file->load.uid = program->uid;
	file->load.gid = program->gid;
	file->is_joined = !file->load.module || run_load(&file->load);
	return file;
}

bool debug_files_get_dwarf(struct dwarf_file *file, bool is_urgent, Dwarf **dwarf, Dwarf_Addr *bias)
{
	if (!file->is_joined && (!is_urgent || file->load.state == LOADED)) {
		file->load.side.cpu_limit_ns = 0;
		file->is_joined = await(&file->load);
	}
	if (!file->is_joined)
		return false;
	*dwarf = file->dwarf;
	*bias = file->bias;
	return true;
}

void debug_files_close_dwarf(struct dwarf_file *file)
{
	if (!file)
		return;
	if (!file->is_joined)
		pthread_detach(file->load.side.thread);
	if (file->is_joined || !change_state(&file->load, ALONE, UNWANTED))
		free_dwarf(file);
}

unsigned int debug_files_late_loads(void)
{
	return late_loads;
}
