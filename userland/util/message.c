// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/message.h"

#include <stdarg.h>
#include <stdio.h>

void message(const char *format, ...)
{
	char text[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "kontend: %s\n", text);
}
