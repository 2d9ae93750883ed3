// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* This avoids message(), which needs escape.c and so this file. */
_Noreturn void out_of_memory(void)
{
	fputs("kontend: out of memory; use fewer --by keys, a filter or a shorter time\n", stderr);
	exit(EXIT_FAILURE);
}

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ?: 1, size));
}

void *xreallocarray(void *array, size_t count, size_t size)
{
	return checked(reallocarray(array, count ?: 1, size));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void xappendf(char **text, const char *format, ...)
{
	size_t length = *text ? strlen(*text) : 0, added;
	va_list args;
	char *more;

	va_start(args, format);
	more = xvasprintf(format, args);
	va_end(args);
	added = strlen(more) + 1;
	*text = xreallocarray(*text, length + added, 1);
	memcpy(*text + length, more, added);
	free(more);
}

void *xgrow(void *array, size_t *capacity, size_t count, size_t size)
{
	size_t grown = *capacity * 2 > count ? *capacity * 2 : count;

	if (array && count <= *capacity)
		return array;
	array = xreallocarray(array, grown, size);
	memset((char *)array + *capacity * size, 0, (grown - *capacity) * size);
	*capacity = grown;
	return array;
}
