// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/debug_files.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <sys/fsuid.h>

#include "util/alloc.h"
#include "util/side_thread.h"

#define SERVERS_VARIABLE "DEBUGINFOD_URLS"
/* A link may lead to a pipe, whose opening never returns. Waiting for a disk does not count. */
#define PATIENCE_MS 1000

struct load {
	struct side_thread side;
	Dwfl_Module *module;
	struct file_owner owner;
	bool has_symbols;
	Dwarf *dwarf;
	Dwarf_Addr bias;
};

/* These two ids belong to the calling thread alone. */
static struct load *begin_as_owner(struct side_thread *side)
{
	struct load *load = container_of(side, struct load, side);

	setfsgid(load->owner.gid);
	setfsuid(load->owner.uid);
	return load;
}

static void load_symbols(struct side_thread *side)
{
	struct load *load = begin_as_owner(side);

	load->has_symbols = dwfl_module_getsymtab(load->module) > 0;
}

/* dwz moves what programs have in common to a file of its own, and names need that file. */
static void load_dwarf(struct side_thread *side)
{
	struct load *load = begin_as_owner(side);
	Dwarf *dwarf = dwfl_module_getdwarf(load->module, &load->bias);
	const char *link;
	const void *id;

	if (dwarf && (dwarf_getalt(dwarf) || dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id) <= 0))
		load->dwarf = dwarf;
}

static void run_load(struct load *load)
{
	const char *set = getenv(SERVERS_VARIABLE);
	char *servers = set ? xasprintf("%s", set) : NULL;

	unsetenv(SERVERS_VARIABLE);
	if (!side_thread_start(&load->side) && !side_thread_join(&load->side, "S", PATIENCE_MS)) {
		pthread_cancel(load->side.thread);
		pthread_join(load->side.thread, NULL);
	}
	/* A command that starts later inherits the variable. */
	if (servers)
		setenv(SERVERS_VARIABLE, servers, true);
	free(servers);
}

bool debug_files_load_symbols(Dwfl_Module *module, struct file_owner owner)
{
	struct load load = { .side.run = load_symbols, .module = module, .owner = owner };

	run_load(&load);
	return load.has_symbols;
}

Dwarf *debug_files_load_dwarf(Dwfl_Module *module, struct file_owner owner, Dwarf_Addr *bias)
{
	struct load load = { .side.run = load_dwarf, .module = module, .owner = owner };

	run_load(&load);
	*bias = load.bias;
	return load.dwarf;
}
