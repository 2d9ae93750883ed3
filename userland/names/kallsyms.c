// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/kallsyms.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "names/symbol_table.h"
#include "util/alloc.h"
#include "util/intern.h"
#include "util/message.h"

/* Modules' per-CPU variables follow the kernel's, in at least this much space. */
#define PERCPU_MODULE_RESERVE (8U << 10)

/* The symbols of all modules, as they were at one reading. */
struct reading {
	struct symbol_table table;
	bool past_modules; /* while reading: the rest of the file is not their symbols */
	unsigned int age; /* how many periods have ended since it was replaced */
	struct reading *older;
};

struct range {
	uint64_t start;
	uint64_t end;
};

struct module {
	struct range memory; /* its whole size from its text on, which is true before Linux 6.4 */
	bool scattered; /* each kind of its sections has an allocation of its own */
	uint32_t name;
};

struct kallsyms {
	const char *proc;
	struct symbol_table kernel;
	struct reading *readings; /* the newest first */
	struct intern modules; /* name -> struct module */
	struct range percpu;
	struct range scheduler;
};

static bool within(const struct range *range, uint64_t address)
{
	return address >= range->start && address < range->end;
}

static void free_readings(struct reading *reading)
{
	while (reading) {
		struct reading *older = reading->older;

		symbol_table_clear(&reading->table);
		free(reading);
		reading = older;
	}
}

/*
 * Symbols have no sizes, and what follows a module's last one may be a module that
 * came and went unseen. So that one gets only what is surely its module's.
 */
static void bound_module_symbols(struct kallsyms *kallsyms, struct symbol_table *table)
{
	uint64_t page_mask = sysconf(_SC_PAGESIZE) - 1;

	for (size_t i = 0; i < table->count; i++) {
		struct symbol *symbol = &table->symbols[i];
		const struct symbol *next = i + 1 < table->count ? symbol + 1 : NULL;
		const char *name = table->text + symbol->module;
		const struct module *module = intern_find(&kallsyms->modules, name, strlen(name));
		uint64_t limit = (symbol->start | page_mask) + 1;

		if (within(&kallsyms->percpu, symbol->start))
			limit = kallsyms->percpu.end;
		else if (!module->scattered)
			limit = module->memory.end;
		else if (next && next->module == symbol->module && next->text == symbol->text &&
			 next->start - symbol->start < module->memory.end - module->memory.start)
			continue;
		if (!next || limit < symbol->end)
			symbol->end = limit;
	}
}

static void note_bound(struct kallsyms *kallsyms, const char *name, uint64_t address)
{
	if (!strcmp(name, "__per_cpu_start"))
		kallsyms->percpu.start = address;
	else if (!strcmp(name, "__per_cpu_end"))
		kallsyms->percpu.end = address + PERCPU_MODULE_RESERVE;
	else if (!strcmp(name, "__sched_text_start"))
		kallsyms->scheduler.start = address;
	else if (!strcmp(name, "__sched_text_end"))
		kallsyms->scheduler.end = address;
}

/*
 * Other things appear in brackets too, such as BPF programs, which change unannounced.
 * And after all modules, ftrace lists their init functions, as type T, although that
 * memory has been freed and may be another module's by now.
 */
static void add_module_symbol(struct kallsyms *kallsyms, uint64_t address, char type, char *name,
			      const char *module_name)
{
	struct module *module = intern_find(&kallsyms->modules, module_name, strlen(module_name));
	struct reading *reading = kallsyms->readings;
	struct symbol_table *table = &reading->table;

	if (!module)
		return;
	reading->past_modules |=
		(type == 'T' && !within(&module->memory, address)) ||
		(module->name && module->name != table->symbols[table->count - 1].module);
	if (reading->past_modules)
		return;
	if (!module->name)
		module->name = symbol_table_add_text(table, module_name);
	if (!within(&module->memory, address) && !within(&kallsyms->percpu, address))
		module->scattered = true;
	symbol_table_add(table, address, type, name, module->name);
}

static FILE *open_proc(const struct kallsyms *kallsyms, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", kallsyms->proc, name);
	return fopen(path, "re");
}

/* Root can see where allocations end, and so where a module's last variable does. */
static void extend_last_variables(const struct kallsyms *kallsyms, struct symbol_table *table)
{
	FILE *file = open_proc(kallsyms, "vmallocinfo");
	uint64_t guard_bytes = sysconf(_SC_PAGESIZE);
	size_t capacity = 0;
	char *line = NULL;

	if (!file)
		return;
	while (getline(&line, &capacity, file) > 0) {
		struct symbol *last;
		struct range area;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64, &area.start, &area.end) != 2 ||
		    !area.start || !strstr(line, " pages="))
			continue;
		last = symbol_table_floor(table, area.end - 1);
		if (last && !last->text && last->start >= area.start)
			last->end = area.end - guard_bytes;
	}
	free(line);
	fclose(file);
}

/* Lines read "ADDRESS TYPE NAME", and then "\t[MODULE]" if there is one. */
static int read_symbols(struct kallsyms *kallsyms, bool kernel_too)
{
	FILE *file = open_proc(kallsyms, "kallsyms");
	struct reading *reading;
	char line[1024], buffer[16384];

	if (!file)
		return -errno;
	/* It is megabytes long, and stdio would read it a kilobyte at a time. */
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	reading = xcalloc(1, sizeof(*reading));
	reading->older = kallsyms->readings;
	kallsyms->readings = reading;

	while (fgets_unlocked(line, sizeof(line), file)) {
		char *module = strchr(line, '['), *rest, *name;
		uint64_t address;

		if (!module && !kernel_too)
			continue;
		address = strtoull(line, &rest, 16);
		if (strnlen(rest, 4) < 4)
			continue;
		name = rest + 3;
		*strchrnul(name, module ? '\t' : '\n') = '\0';
		/* The padding before each function: nothing returns into it. */
		if (*name == '_' && !strncmp(name, "__pfx_", strlen("__pfx_")))
			continue;
		/* arm64's marks for where code and data begin. */
		if (*name == '$')
			continue;
		if (module) {
			*strchrnul(module, ']') = '\0';
			add_module_symbol(kallsyms, address, rest[1], name, module + 1);
			continue;
		}
		if (*name == '_')
			note_bound(kallsyms, name, address);
		symbol_table_add(&kallsyms->kernel, address, rest[1], name, 0);
	}
	fclose(file);
	symbol_table_finish(&reading->table);
	bound_module_symbols(kallsyms, &reading->table);
	extend_last_variables(kallsyms, &reading->table);
	return 0;
}

/* Lines read "NAME SIZE USERS DEPENDENTS STATE ADDRESS". Returns true if any differ. */
static bool read_modules(struct kallsyms *kallsyms)
{
	struct intern modules = { .value_size = sizeof(struct module) };
	FILE *file = open_proc(kallsyms, "modules");
	char *line = NULL, name[64];
	bool changed = false;
	size_t capacity = 0;

	if (!file)
		return false;
	while (getline(&line, &capacity, file) > 0) {
		const struct module *known;
		struct module *module;
		uint64_t size, start;

		if (sscanf(line, "%63s %" SCNu64 " %*s %*s Live %" SCNx64, name, &size, &start) !=
		    3)
			continue;
		module = intern_get(&modules, name, strlen(name), NULL);
		module->memory = (struct range){ start, start + size };
		known = intern_find(&kallsyms->modules, name, strlen(name));
		if (!known || known->memory.start != start || known->memory.end != start + size)
			changed = true;
	}
	free(line);
	fclose(file);
	changed |= modules.count != kallsyms->modules.count;
	intern_clear(&kallsyms->modules);
	kallsyms->modules = modules;
	return changed;
}

/* Hidden symbols all have the address 0, which leaves one of them. */
static bool hidden(const struct kallsyms *kallsyms)
{
	return kallsyms->kernel.count < 2;
}

struct kallsyms *kallsyms_new(const char *proc)
{
	struct kallsyms *kallsyms = xcalloc(1, sizeof(*kallsyms));
	int err;

	kallsyms->proc = proc;
	read_modules(kallsyms);
	err = read_symbols(kallsyms, true);
	symbol_table_finish(&kallsyms->kernel);
	if (err)
		message("cannot read %s/kallsyms (%s), so functions and static locks have no names; mount /proc, or use a kernel with CONFIG_KALLSYMS",
			proc, strerror(-err));
	else if (hidden(kallsyms))
		message("%s/kallsyms hides its addresses, so functions and static locks have no names; run 'sysctl kernel.kptr_restrict=1', and run kontend as root or with CAP_SYSLOG",
			proc);
	return kallsyms;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	symbol_table_clear(&kallsyms->kernel);
	free_readings(kallsyms->readings);
	intern_clear(&kallsyms->modules);
	free(kallsyms);
}

bool kallsyms_refresh(struct kallsyms *kallsyms)
{
	return !hidden(kallsyms) && read_modules(kallsyms) && !read_symbols(kallsyms, false);
}

bool kallsyms_end_period(struct kallsyms *kallsyms)
{
	for (struct reading *reading = kallsyms->readings; reading && reading->older;
	     reading = reading->older) {
		if (reading->older->age++) {
			free_readings(reading->older);
			reading->older = NULL;
			return true;
		}
	}
	return false;
}

static bool describe(const struct symbol_table *table, uint64_t address,
		     struct kernel_symbol *symbol)
{
	const struct symbol *found = symbol_table_find(table, address);

	if (!found)
		return false;
	*symbol = (struct kernel_symbol){
		.name = table->text + found->name,
		.module = table->text + found->module,
		.offset = address - found->start,
		.extent = found->end - found->start,
		.text = found->text,
	};
	return true;
}

/* A record may be older than the last change of modules, so every reading must agree. */
static bool find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol)
{
	bool found = false;

	if (describe(&kallsyms->kernel, address, symbol))
		return true;
	for (const struct reading *reading = kallsyms->readings; reading;
	     reading = reading->older) {
		struct kernel_symbol other;

		if (!describe(&reading->table, address, &other))
			continue;
		if (found &&
		    (strcmp(other.name, symbol->name) != 0 || other.offset != symbol->offset))
			return false;
		*symbol = other;
		found = true;
	}
	return found;
}

bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol)
{
	return !within(&kallsyms->percpu, address) && find(kallsyms, address, symbol);
}

bool kallsyms_find_percpu(const struct kallsyms *kallsyms, uint64_t address,
			  struct kernel_symbol *symbol)
{
	return !hidden(kallsyms) && within(&kallsyms->percpu, address) &&
	       find(kallsyms, address, symbol);
}

bool kallsyms_in_scheduler(const struct kallsyms *kallsyms, uint64_t address)
{
	return within(&kallsyms->scheduler, address);
}
