/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The values of variables, as people type them. Nothing here allocates or heeds the locale. */
#ifndef LIB_TRACE_SETTING_TEXT_H
#define LIB_TRACE_SETTING_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

#define WORDS_FOR_YES "1 y yes on true enable enabled "
#define WORDS_FOR_NO "0 n no off false disable disabled none "

/* Part of a string. */
struct text {
	const char *start;
	size_t length;
};

/* @value without the spaces and the pairs of quotes around it. */
struct text kontend_text_trim(const char *value);
/* Is @text, in any letter case, among @words? Each of those is followed by a space. */
bool kontend_text_is(struct text text, const char *words);
/* Read a size such as "4096", "64k", "4 MiB" or "1,5M". Returns 0 unless it clearly is one. */
uint64_t kontend_text_size(struct text text);

#pragma GCC visibility pop

#endif
