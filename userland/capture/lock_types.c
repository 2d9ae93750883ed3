// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/lock_types.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "capture/labels.h"
#include "util/alloc.h"
#include "util/list.h"

/* clang-format off */
#define NAME_ENTRY(type, name, ...) \
	[type] = (name),
/* clang-format on */

static const char *const names[MAX_LOCK_TYPES] = { KONTEND_LOCK_TYPES(NAME_ENTRY, 0) };

const char *lock_type_name(unsigned int type)
{
	return lock_type_in(type, KONTEND_ALL_TYPES) ? names[type] : LABEL_UNKNOWN;
}

size_t lock_family_length(unsigned int type)
{
	return strcspn(lock_type_name(type), ":");
}

unsigned int lock_family(unsigned int type)
{
	for_each_lock_type(first, KONTEND_ALL_TYPES) {
		if (!strncmp(names[first], lock_type_name(type), lock_family_length(type) + 1))
			return first;
	}
	return type;
}

int parse_lock_types(const char *option, const char *text, uint32_t *mask)
{
	const char *word;
	size_t length;

	while (next_list_word(&text, &word, &length)) {
		uint32_t found = 0;

		for_each_lock_type(type, KONTEND_ALL_TYPES) {
			const char *name = names[type];

			if (!strncasecmp(word, name, length) &&
			    (!name[length] || name[length] == ':'))
				found |= 1U << type;
		}
		if (!found)
			return parse_choice(option, word, length, names, ARRAY_SIZE(names));
		*mask |= found;
	}
	return 0;
}

char *lock_type_choices(void)
{
	char *list = NULL;

	for_each_lock_type(type, KONTEND_ALL_TYPES) {
		char *alias = xasprintf("%.*s", (int)lock_family_length(type), names[type]);

		list_add_once(&list, alias);
		list_add_once(&list, names[type]);
		free(alias);
	}
	return list;
}
