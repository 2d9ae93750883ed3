/* SPDX-License-Identifier: GPL-2.0-or-later */
/* open_memstream() for the command: running out of memory ends it with a message. */
#ifndef UTIL_MEMSTREAM_H
#define UTIL_MEMSTREAM_H

#include <stdio.h>

FILE *xopen_memstream(char **text, size_t *length) __attribute__((returns_nonnull));
/* From here on the text is whole, and the caller's to free. */
void xclose_memstream(FILE *stream);

#endif
