// SPDX-License-Identifier: GPL-2.0-only
/* print_events FILE [json|stacks]: what "kontend trace" prints, from a capture. */
#include <string.h>

#include "file/reader.h"
#include "formats/event_lines.h"

int main(int argc, char **argv)
{
	const char *style = argc > 2 ? argv[2] : "";
	unsigned int flags = (strcmp(style, "json") ? 0 : EVENT_LINES_JSON) |
			     (strcmp(style, "stacks") ? 0 : EVENT_LINES_STACKS);
	struct capture *capture = capture_new();
	struct capture_sink *lines = event_lines_new(capture, stdout, flags);
	struct reader *reader = reader_open(capture, argc > 1 ? argv[1] : "-");
	long result = reader ? 1 : -1;

	while (result > 0)
		result = reader_next(reader, lines);
	if (reader)
		reader_close(reader);
	event_lines_free(lines);
	capture_free(capture);
	return result < 0;
}
