/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Comma-separated lists of words, as people type and read them. */
#ifndef UTIL_LIST_H
#define UTIL_LIST_H

#include <stdbool.h>
#include <stddef.h>

/* Step through a comma-separated @list, whose items lose the spaces around them. */
bool next_list_item(const char **list, const char **item, size_t *length);
/* The same for items that hold no spaces, so that spaces and newlines separate them too. */
bool next_list_word(const char **list, const char **word, size_t *length);
/* Are the @length bytes at @text this @word, but for their case and the spaces around them? */
bool is_word(const char *text, size_t length, const char *word);
/* Add @name to *@list, which reads "a, b" and is allocated or NULL, unless it is there. */
void list_add_once(char **list, const char *name);
/*
 * Find the @length bytes at @word among @names, as is_word() would. Returns its index,
 * or -EINVAL after a message that starts with @option and lists the names.
 */
int parse_choice(const char *option, const char *word, size_t length, const char *const *names,
		 size_t nr_names);

#endif
