// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/app_places.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define MAX_INLINED 32

struct app_places {
	struct capture *capture;
	struct intern known; /* struct place -> struct functions */
};

struct place {
	struct app_file file;
	uint64_t address; /* as the file has it */
};

struct functions {
	uint32_t object;
	uint32_t offset;
	uint32_t count;
	uint32_t names[MAX_INLINED + 1];
};

static void find_functions(struct capture *capture, const struct place *place,
			   struct functions *functions)
{
	struct binary *binary = place->file.binary;
	uint64_t offset = place->address;
	char *names[MAX_INLINED + 1];
	size_t count = binary_inlined(binary, place->address, names, MAX_INLINED);

	names[count++] = binary_symbol(binary, place->address, &offset);
	for (size_t i = 0; i < count; i++) {
		functions->names[i] = capture_add_text(capture, names[i] ?: "");
		free(names[i]);
	}
	functions->count = count;
	functions->offset = offset + 1;
	functions->object = capture_add_text(capture, binary_path(binary));
}

size_t app_places_frames(struct app_places *places, const struct app_file *file, uint64_t bias,
			 uint64_t address, uint32_t *frames, size_t capacity)
{
	struct functions unknown = { .count = 1 }, *functions = &unknown;
	size_t count;

	if (file) {
		/* A call can be a function's last instruction. */
		const struct place place = { .file = *file, .address = address - bias - 1 };
		bool added;

		functions = intern_get(&places->known, &place, sizeof(place), &added);
		if (added)
			find_functions(places->capture, &place, functions);
	}
	for (count = 0; count < functions->count && count < capacity; count++) {
		const struct capture_frame frame = {
			.address = address,
			.function = functions->names[count],
			.offset = count + 1 == functions->count ? functions->offset : 0,
			.object = functions->object,
			.user = 1,
		};

		frames[count] = capture_add_frame(places->capture, &frame);
	}
	return count;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++) {
		if (!strncmp(text, *prefixes, strlen(*prefixes)))
			return true;
	}
	return false;
}

/*
 * These call a program's function, which is often inlined into them. Without DWARF they
 * are all that is left of it, and their template arguments tell which it was.
 */
static bool is_invoker(const char *function)
{
	static const char *const invokers[] = {
		"thread::_State_impl<", "_Function_handler<", "__future_base::", "__invoke",
		"call_once<",		"__thread_proxy",     "__function::",	 NULL,
	};

	if (strncmp(function, "std::", strlen("std::")) != 0)
		return false;
	function += strlen("std::");
	if (!strncmp(function, "__1::", strlen("__1::")))
		function += strlen("__1::");
	return starts_with_any(function, invokers);
}

static bool is_wrapper(const struct capture *capture, const struct capture_frame *frame)
{
	static const char *const functions[] = {
		"std::",	   "__gnu_cxx::",   "__gthread_", "pthread_mutex_",
		"pthread_rwlock_", "pthread_spin_", "__pthread_", NULL,
	};
	static const char *const libraries[] = { "libstdc++.so", "libc++.so", NULL };
	const char *function = capture_string(capture, frame->function);

	if (!frame->function)
		return starts_with_any(basename(capture_string(capture, frame->object)), libraries);
	return starts_with_any(function, functions) && !is_invoker(function);
}

size_t app_places_wrappers(const struct app_places *places, const uint32_t *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!is_wrapper(places->capture, capture_frame(places->capture, frames[i])))
			return i;
	}
	return 0;
}

struct app_places *app_places_new(struct capture *capture)
{
	struct app_places *places = xcalloc(1, sizeof(*places));

	places->capture = capture;
	places->known.value_size = sizeof(struct functions);
	return places;
}

void app_places_free(struct app_places *places)
{
	intern_clear(&places->known);
	free(places);
}
