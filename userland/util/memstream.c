// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/memstream.h"

#include "util/alloc.h"

FILE *xopen_memstream(char **text, size_t *length)
{
	FILE *stream = open_memstream(text, length);

	if (!stream)
		out_of_memory();
	return stream;
}

void xclose_memstream(FILE *stream)
{
	if (ferror(stream) || fclose(stream))
		out_of_memory();
}
