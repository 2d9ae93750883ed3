/* SPDX-License-Identifier: GPL-2.0-or-later */
/* White space in typed text. What is pasted from a document may hold no-break spaces too. */
#ifndef UTIL_SPACES_H
#define UTIL_SPACES_H

#include <stddef.h>

const char *skip_spaces(const char *text);
/* Narrow the *@length bytes at *@text to those between the spaces at their ends. */
void trim_spaces(const char **text, size_t *length);

#endif
