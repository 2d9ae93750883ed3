/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Allocation for the command: running out of memory ends it with a message. */
#ifndef UTIL_ALLOC_H
#define UTIL_ALLOC_H

#include <stdarg.h>
#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

_Noreturn void out_of_memory(void);

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *xvasprintf(const char *format, va_list args)
	__attribute__((format(printf, 1, 0), returns_nonnull));
/* Add to the end of *@text, which is allocated or NULL, and may move. */
void xappendf(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Make room for @count elements in @array, which has *@capacity. New ones are zero. */
void *xgrow(void *array, size_t *capacity, size_t count, size_t size)
	__attribute__((returns_nonnull));

#endif
