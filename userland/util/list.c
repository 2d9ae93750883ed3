// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/list.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"
#include "util/message.h"
#include "util/spaces.h"

bool next_list_item(const char **list, const char **item, size_t *length)
{
	const char *end;

	if (!*list)
		return false;
	*item = *list;
	end = strchrnul(*item, ',');
	*list = *end ? end + 1 : NULL;
	*length = end - *item;
	trim_spaces(item, length);
	return true;
}

bool next_list_word(const char **list, const char **word, size_t *length)
{
	const char *end;

	if (!*list)
		return false;
	*word = skip_spaces(*list);
	for (end = *word; *end && *end != ',' && skip_spaces(end) == end;)
		end++;
	*length = end - *word;
	end = skip_spaces(end);
	*list = *end ? end + (*end == ',') : NULL;
	return true;
}

bool is_word(const char *text, size_t length, const char *word)
{
	trim_spaces(&text, &length);
	return strlen(word) == length && !strncasecmp(text, word, length);
}

void list_add_once(char **list, const char *name)
{
	const char *rest = *list, *item;
	size_t length;

	while (next_list_item(&rest, &item, &length)) {
		if (length == strlen(name) && !strncmp(item, name, length))
			return;
	}
	xappendf(list, "%s%s", *list ? ", " : "", name);
}

int parse_choice(const char *option, const char *word, size_t length, const char *const *names,
		 size_t nr_names)
{
	char list[512] = "";

	for (size_t i = 0; i < nr_names; i++) {
		size_t used = strlen(list);

		if (!names[i])
			continue;
		if (is_word(word, length, names[i]))
			return i;
		snprintf(list + used, sizeof(list) - used, "%s%s", i ? ", " : "", names[i]);
	}
	message("%s: '%.*s' is unknown; choose from %s", option, (int)length, word, list);
	return -EINVAL;
}
