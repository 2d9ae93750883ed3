// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "util/escape.h"

/* Allocates nothing, so it works when memory has run out. Leaves errno alone. */
void message(const char *format, ...)
{
	char text[4096], escaped[sizeof(text) * ESCAPE_GROWTH];
	int saved_errno = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	escape_terminal_to(escaped, text);
	fprintf(stderr, "kontend: %s\n", escaped);
	errno = saved_errno;
}
