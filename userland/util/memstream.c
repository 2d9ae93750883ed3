// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/memstream.h"

#include <stdlib.h>

#include "util/message.h"

static _Noreturn void give_up(void)
{
	message("out of memory");
	exit(EXIT_FAILURE);
}

FILE *xopen_memstream(char **text, size_t *length)
{
	FILE *stream = open_memstream(text, length);

	if (!stream)
		give_up();
	return stream;
}

void xclose_memstream(FILE *stream)
{
	if (ferror(stream) || fclose(stream))
		give_up();
}
