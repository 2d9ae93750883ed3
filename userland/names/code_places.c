// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/code_places.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

#include "layout/capture_items.h"
#include "names/demangle.h"
#include "names/elf_contents.h"
#include "names/epilogue.h"
#include "names/frame_rules.h"
#include "names/imports.h"
#include "names/instruction.h"
#include "names/runtimes.h"

const struct code_place code_place_unknown = { .function = "" };

struct place_key {
	uint64_t binary; /* its serial number */
	uint64_t modified_ns;
	uint64_t file_offset;
	uint64_t is_return;
};

/* A place in its open file. Addresses are the file's own. */
struct opened {
	Elf *file;
	Dwfl_Module *module;
	Dwarf_Addr bias;
	uint64_t inside; /* an address in the frame's current instruction */
	uint64_t next; /* where the frame goes on */
};

static bool open_place(struct binary *binary, const struct place_key *key, struct opened *at)
{
	at->module = binary_module(binary, key->file_offset, &at->inside);
	at->file = at->module ? dwfl_module_getelf(at->module, &at->bias) : NULL;
	if (!at->file)
		return false;
	at->inside -= at->bias;
	at->next = at->inside + key->is_return;
	return true;
}

/* Takes over @name, which may be NULL. */
static const char *keep_name(struct code_places *places, char *name)
{
	uint32_t id = intern_add(&places->names, name ?: "", strlen(name ?: ""));

	free(name);
	return intern_key(&places->names, id, NULL);
}

/* Go keeps frame pointers. Its .debug_frame would need all of its DWARF to be unpacked. */
static void describe_go(struct code_place *place, const struct opened *at, bool is_return)
{
	place->follows_call = true;
	if (!is_return) {
		place->rule = epilogue_rule(at->file, at->next, false);
		place->hidden = CAPTURE_HIDDEN_GO;
		if (place->rule.base == KONTEND_BASE_FIRST)
			place->rule.base = KONTEND_BASE_UNKNOWN;
	} else if (!runtime_is_first_frame(at->file, place->function)) {
		place->rule = FRAME_POINTER_RULE;
	}
}

static void describe(struct code_place *place, const struct opened *at, bool is_return)
{
	struct instruction call;
	Dwarf_Addr bias = 0;
	Dwarf_CFI *cfi = dwfl_module_eh_cfi(at->module, &bias);

	place->follows_call = is_return && instruction_call_before(at->file, at->next, &call);
	place->hidden = runtime_hidden(at->file, place->function);
	if (frame_rule(at->file, cfi, at->inside + at->bias - bias, &place->rule))
		return;
	if (elf_has_section(at->file, ".go.buildinfo")) {
		describe_go(place, at, is_return);
	} else if (!debug_frame_rule(at->file, at->inside, &place->rule)) {
		place->rule = epilogue_rule(at->file, at->next, is_return);
		place->is_inferred = true;
		if (place->rule.base == KONTEND_BASE_FIRST &&
		    !(is_return && runtime_is_first_frame(at->file, place->function)))
			place->rule.base = KONTEND_BASE_UNKNOWN;
	}
}

/* The function that the frame's call instruction names, for the caller to free; or NULL. */
static char *called_function(struct binary *binary, const struct opened *at)
{
	uint64_t target, offset;
	const char *symbol = imports_find(at->file, at->next, &target);

	if (symbol)
		return demangle(symbol);
	return target ? binary_symbol(binary, target, &offset) : NULL;
}

/*
 * A function that ends by jumping to another leaves no frame, and the other may have no name or
 * serve several ends. So the frame that called the first gets its mark.
 */
static unsigned int find_mark(struct binary *binary, const struct code_place *place,
			      const struct opened *at)
{
	const struct code_place *callee = place->callee;
	char *called = NULL;
	unsigned int mark;

	if (!callee)
		return runtime_mark(at->file, place->function, SYSCALL_CALLEE);
	if (callee->rule.mark || (!*callee->function && callee->binary != place->binary))
		called = called_function(binary, at);
	mark = runtime_mark(at->file, place->function, called ?: callee->function);
	if (!mark && called)
		mark = runtime_mark(at->file, called, callee->function);
	free(called);
	return mark;
}

const struct code_place *code_places_find(struct code_places *places, struct binary *binary,
					  uint64_t file_offset, const struct code_place *callee)
{
	const struct place_key key = { binary_serial(binary), binary_modified_ns(binary),
				       file_offset, !!callee };
	struct code_place *place = intern_find(&places->places, &key, sizeof(key));
	struct opened at;
	uint64_t offset;

	/* Names are interned, and an indirect call has many callees that share the empty one. */
	if (place && (!callee || (place->callee->function == callee->function &&
				  place->callee->rule.mark == callee->rule.mark)))
		return place;
	if (!open_place(binary, &key, &at))
		return NULL;
	if (!place) {
		place = intern_get(&places->places, &key, sizeof(key), NULL);
		place->binary = key.binary;
		place->function = keep_name(places, binary_symbol(binary, at.inside, &offset));
		describe(place, &at, callee);
	}
	place->callee = callee;
	place->rule.mark = find_mark(binary, place, &at);
	return place;
}

void code_places_init(struct code_places *places)
{
	*places = (struct code_places){ .places.value_size = sizeof(struct code_place) };
}

void code_places_clear(struct code_places *places)
{
	intern_clear(&places->places);
	intern_clear(&places->names);
}
