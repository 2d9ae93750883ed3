/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names to offer in place of one that was mistyped. */
#ifndef UTIL_NEAREST_H
#define UTIL_NEAREST_H

#include "util/intern.h"

/*
 * Up to three of the keys of @names that are most like @typed, as "a, b". The caller frees
 * the result, which is NULL if there are no names.
 */
char *nearest_names(const char *typed, const struct intern *names);

#endif
