// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/inlines.h"

#include <dwarf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "names/demangle.h"
#include "util/alloc.h"

/* The file is anybody's, so its references may run in circles. */
#define MAX_DEPTH 128

struct search {
	Dwarf_Addr address;
	Dwarf_Die function;
	bool found;
};

/* Clang writes no index of addresses unless it is asked to. */
static bool find_unit(Dwarf *dwarf, Dwarf_Addr address, Dwarf_Die *die)
{
	Dwarf_CU *unit = NULL;

	if (dwarf_addrdie(dwarf, address, die))
		return true;
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, die, NULL)) {
		if (dwarf_haspc(die, address) > 0)
			return true;
	}
	return false;
}

static int try_function(Dwarf_Die *function, void *data)
{
	struct search *search = data;

	search->function = *function;
	search->found = dwarf_haspc(function, search->address) > 0;
	return search->found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* Move @scope to its child that holds @address. */
static bool descend(Dwarf_Die *scope, Dwarf_Addr address)
{
	for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope)) {
		if (dwarf_haspc(scope, address) > 0)
			return true;
	}
	return false;
}

/* Move @die to its declaration, whose parents are the scopes that qualify its name. */
static void find_declaration(Dwarf_Die *die)
{
	Dwarf_Attribute link;

	for (int i = 0; i < MAX_DEPTH; i++) {
		if (!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
		    !dwarf_attr(die, DW_AT_specification, &link))
			return;
		if (!dwarf_formref_die(&link, die))
			return;
	}
}

static bool find_parent(Dwarf_Die *die)
{
	Dwarf_Die *scopes = NULL;
	int count = dwarf_getscopes_die(die, &scopes);

	/* The first is @die itself, and the last its unit. */
	if (count > 2)
		*die = scopes[1];
	if (count > 0)
		free(scopes);
	return count > 2;
}

static const char *scope_name(Dwarf_Die *die, const char *member)
{
	const char *name = dwarf_diename(die);

	if (name)
		return name;
	if (dwarf_tag(die) == DW_TAG_namespace)
		return "(anonymous namespace)";
	return member && strstr(member, "operator()") == member ? "{lambda}" : "{unnamed}";
}

/* What has no linkage, such as a lambda or a template used with one, has no mangled name. */
static char *function_name(Dwarf_Die die)
{
	char *name = NULL;

	for (int i = 0; i < MAX_DEPTH; i++) {
		Dwarf_Attribute attribute;
		const char *mangled = NULL;
		char *inner = name, *scope;

		if (dwarf_tag(&die) != DW_TAG_lexical_block) {
			if (dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute))
				mangled = dwarf_formstring(&attribute);
			scope = mangled ? demangle(mangled) :
					  xasprintf("%s", scope_name(&die, inner));
			name = xasprintf("%s%s%s", scope, inner ? "::" : "", inner ?: "");
			free(scope);
			free(inner);
		}
		find_declaration(&die);
		if (mangled || !find_parent(&die))
			break;
	}
	return name;
}

static void set_source(struct source_frame *frame, Dwarf_Die *unit, const char *file,
		       unsigned int line)
{
	Dwarf_Attribute attribute;
	const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	*frame = (struct source_frame){ 0 };
	if (!file || !line)
		return;
	if (*file != '/' && directory && *directory == '/')
		frame->file = xasprintf("%s/%s", directory, file);
	else
		frame->file = xasprintf("%s", file);
	frame->line = line;
}

static void find_line(struct source_frame *frame, Dwarf_Die *unit, Dwarf_Addr address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line = 0;

	dwarf_lineno(row, &line);
	set_source(frame, unit, dwarf_linesrc(row, NULL, NULL), line);
}

/* Where the function of @call was inlined. */
static void find_call(struct source_frame *frame, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Word file, line = 0;
	Dwarf_Attribute attribute;
	const char *path = NULL;
	Dwarf_Files *files;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) &&
	    !dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		path = dwarf_filesrc(files, file, NULL, NULL);
	set_source(frame, unit, path, line);
}

size_t inlines_find(Dwarf *dwarf, Dwarf_Addr address, struct source_frame *frames, size_t capacity)
{
	struct search search = { .address = address };
	Dwarf_Die unit, calls[MAX_DEPTH];
	size_t nr_calls = 0, count = 0;

	frames[0] = (struct source_frame){ 0 };
	if (!find_unit(dwarf, address, &unit))
		return 1;
	/* dwarf_getscopes() would miss a lambda, which is inside a function but not in its code. */
	dwarf_getfuncs(&unit, try_function, &search, 0);
	while (search.found && nr_calls < MAX_DEPTH && descend(&search.function, address)) {
		if (dwarf_tag(&search.function) == DW_TAG_inlined_subroutine)
			calls[nr_calls++] = search.function;
	}
	find_line(&frames[0], &unit, address);
	while (nr_calls && count + 1 < capacity) {
		frames[count++].function = function_name(calls[--nr_calls]);
		/* If frames are left out, the last one is still at the outermost call. */
		find_call(&frames[count], &unit, &calls[count + 1 < capacity ? nr_calls : 0]);
	}
	return count + 1;
}
