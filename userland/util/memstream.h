/* SPDX-License-Identifier: GPL-2.0-or-later */
/* open_memstream() for the command: running out of memory ends it with a message. */
#ifndef UTIL_MEMSTREAM_H
#define UTIL_MEMSTREAM_H

#include <stdio.h>

FILE *xopen_memstream(char **text, size_t *length) __attribute__((returns_nonnull));
/* Close the stream. Its text is then complete, and the caller frees it. */
void xclose_memstream(FILE *stream);

#endif
