// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/spaces.h"

#include <ctype.h>
#include <string.h>

const char *skip_spaces(const char *text)
{
	for (;;) {
		if (isspace((unsigned char)*text))
			text++;
		else if (!strncmp(text, "\u00a0", 2))
			text += 2;
		else if (!strncmp(text, "\u202f", 3) || !strncmp(text, "\u2009", 3))
			text += 3;
		else
			return text;
	}
}

void trim_spaces(const char **text, size_t *length)
{
	const char *limit = *text + *length, *start = skip_spaces(*text), *end;

	if (start > limit)
		start = limit;
	for (end = start; skip_spaces(end) < limit;)
		end = skip_spaces(end) + 1;
	*text = start;
	*length = end - start;
}
