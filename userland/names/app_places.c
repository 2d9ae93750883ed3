// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/app_places.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

#define MAX_INLINED 32

struct app_places {
	struct capture *capture;
	struct intern known; /* struct place -> struct functions */
};

struct place {
	uint64_t binary; /* its serial number */
	struct file_identity identity;
	uint64_t address; /* as the file has it */
};

struct function {
	uint32_t name;
	uint32_t file;
	uint32_t line;
};

struct functions {
	uint32_t object;
	uint32_t offset;
	uint32_t count;
	bool is_final; /* it is not waiting for the file's DWARF */
	struct function *list; /* the inlined ones first */
};

/* Takes over @text, which may be NULL. */
static uint32_t add_text(struct capture *capture, char *text)
{
	uint32_t id = capture_add_text(capture, text ?: "");

	free(text);
	return id;
}

static void find_functions(struct capture *capture, const struct app_file *file, uint64_t address,
			   struct functions *functions)
{
	struct source_frame sources[MAX_INLINED + 1] = { 0 };
	uint64_t offset = address;
	int count = binary_sources(file->binary, address, file->is_urgent, sources,
				   ARRAY_SIZE(sources));

	functions->is_final = count != -EAGAIN;
	count = MAX(count, 1);
	sources[count - 1].function = binary_symbol(file->binary, address, &offset);
	functions->list = xreallocarray(functions->list, count, sizeof(*functions->list));
	for (int i = 0; i < count; i++) {
		functions->list[i].name = add_text(capture, sources[i].function);
		functions->list[i].file = add_text(capture, sources[i].file);
		functions->list[i].line = sources[i].line;
	}
	functions->count = count;
	functions->offset = offset;
	functions->object = capture_add_text(capture, binary_path(file->binary));
}

size_t app_places_frames(struct app_places *places, const struct app_file *file, uint64_t code,
			 uint64_t address, bool is_return, uint32_t *frames, size_t capacity)
{
	struct function nameless = { 0 };
	struct functions unknown = { .count = 1, .list = &nameless }, *functions = &unknown;
	size_t count;

	if (file) {
		const struct place place = { binary_serial(file->binary), file->identity, code };

		functions = intern_get(&places->known, &place, sizeof(place), NULL);
		if (!functions->is_final)
			find_functions(places->capture, file, code, functions);
	}
	for (count = 0; count < functions->count && count < capacity; count++) {
		bool is_outermost = file && count + 1 == functions->count;
		const struct capture_frame frame = {
			.address = address,
			.function = functions->list[count].name,
			.offset = is_outermost ? functions->offset + is_return : 0,
			.object = functions->object,
			.user = 1,
			.file = functions->list[count].file,
			.line = functions->list[count].line,
		};

		frames[count] = capture_add_frame(places->capture, &frame);
	}
	return count;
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
	for (uint32_t id = 0; id < places->known.count; id++)
		free(((struct functions *)intern_value(&places->known, id))->list);
	intern_clear(&places->known);
	free(places);
}
