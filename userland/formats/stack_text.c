// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/stack_text.h"

#include <stdlib.h>
#include <string.h>

#include "capture/labels.h"
#include "util/escape.h"

void stack_text_write(FILE *out, const struct capture *capture, uint32_t stack, int indent)
{
	size_t nr_frames;
	const uint32_t *frames = capture_stack(capture, stack, &nr_frames);

	for (size_t i = 0; i < nr_frames; i++) {
		const struct capture_frame *frame = capture_frame(capture, frames[i]);
		char *label = frame_label(capture, frames[i]);

		fprintf(out, "%*s", indent, "");
		escape_print(out, label, 0);
		if (frame->function && frame->object) {
			fputs(" [", out);
			escape_print(out, basename(capture_string(capture, frame->object)), 0);
			fputc(']', out);
		}
		if (frame->file) {
			fputc(' ', out);
			escape_print(out, basename(capture_string(capture, frame->file)), 0);
			fprintf(out, ":%u", frame->line);
		}
		fputc('\n', out);
		free(label);
	}
}
