// SPDX-License-Identifier: GPL-2.0-or-later
#include "stages/name_pattern.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define BLANKS " \t\r"
#define SEPARATORS ",\n"

/* The depth in round and angle brackets that follows @letter. */
static unsigned int nest(unsigned int depth, char letter)
{
	if (letter == '(' || letter == '<')
		return depth + 1;
	return depth && (letter == ')' || letter == '>') ? depth - 1 : depth;
}

/* A comma between brackets belongs to a C++ name. */
static size_t item_length(const char *list)
{
	unsigned int depth = 0;
	size_t length = 0;

	for (; list[length] && (depth || !strchr(SEPARATORS, list[length])); length++)
		depth = nest(depth, list[length]);
	return depth ? strcspn(list, SEPARATORS) : length;
}

/* End @text at @end, and before any blanks that lead up to it. */
static void cut_at(const char *text, char *end)
{
	while (end > text && strchr(BLANKS, end[-1]))
		end--;
	*end = '\0';
}

static bool cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	if (length <= suffix_length || strcmp(text + length - suffix_length, suffix) != 0)
		return false;
	cut_at(text, text + length - suffix_length);
	return true;
}

/* Cut off a function's parameters, or the table's "(12 locks)". */
static void cut_parentheses(char *text)
{
	int depth = 0;

	cut_suffix(text, " const");
	for (size_t i = strlen(text); i-- > 1;) {
		depth += (text[i] == ')') - (text[i] == '(');
		if (depth > 0)
			continue;
		if (text[i] == '(')
			cut_at(text, text + i);
		return;
	}
}

/* Cut a frame such as "dput.part.0+0x1a/0x90 [ext4]" down to its function. True if it was one. */
static bool cut_frame(char *text, bool is_function)
{
	static const char *const clones[] = { "cold", "constprop", "isra", "llvm", "part" };
	char *module = strstr(text, " ["), *offset = strcasestr(text, "+0x");

	if (module && strchr(module, ']'))
		cut_at(text, module);
	/* A bare offset tells one lock from another in the same object. */
	if (offset && !is_function && !strchr(offset, '/'))
		return false;
	if (offset)
		cut_at(text, offset);
	for (char *dot = text; (offset || is_function) && (dot = strchr(dot, '.')); dot++) {
		size_t length = strcspn(dot + 1, ".");

		for (size_t i = 0; i < ARRAY_SIZE(clones); i++) {
			if (length == strlen(clones[i]) && !strncmp(dot + 1, clones[i], length))
				*dot = '\0';
		}
		if (!*dot)
			break;
	}
	return offset;
}

static void make_bare(struct name_pattern *pattern, bool is_function)
{
	const char *start = pattern->typed;
	char *text, *arrow;

	/* A line of /proc/PID/stack starts with "[<0>]", and a guess in an oops with "?". */
	if (!strncmp(start, "[<", 2) && strstr(start, ">]"))
		start = strstr(start, ">]") + 2;
	text = xasprintf("%s", start + strspn(start, "?&" BLANKS));
	cut_parentheses(text);
	if (!strncasecmp(text, "(in ", 4) && cut_suffix(text, ")"))
		memmove(text, text + 3, strlen(text + 3) + 1);
	memmove(text, text + strspn(text, BLANKS), strlen(text + strspn(text, BLANKS)) + 1);
	pattern->had_offset = cut_frame(text, is_function);
	cut_parentheses(text);
	while ((arrow = strstr(text, "->"))) {
		*arrow = '.';
		memmove(arrow + 1, arrow + 2, strlen(arrow + 2) + 1);
	}
	pattern->bare = text;
}

bool name_pattern_parse(struct name_pattern *pattern, const char *list, const char **rest,
			bool is_function)
{
	const char *item = *rest + strspn(*rest, SEPARATORS BLANKS);
	size_t length = item_length(item);

	/* A list of nothing but separators is one item, which matches nothing else. */
	if (!length && *rest == list) {
		item = list;
		length = strlen(list);
	}
	if (!length)
		return false;
	*rest = item + length;
	*pattern = (struct name_pattern){ .typed = xasprintf("%.*s", (int)length, item),
					  .list = list };
	cut_at(pattern->typed, pattern->typed + length);
	make_bare(pattern, is_function);
	return true;
}

void name_pattern_clear(struct name_pattern *pattern)
{
	free(pattern->typed);
	free(pattern->bare);
}

static bool starts_with_parts(const char *name, const char *parts)
{
	size_t length = strlen(parts);

	return !strncasecmp(name, parts, length) &&
	       (strchr(".+[", name[length]) || !strncmp(name + length, "::", 2));
}

static bool text_matches(const char *text, const char *name)
{
	unsigned int depth = 0;

	for (size_t i = 0; *text && name[i]; depth = nest(depth, name[i++])) {
		bool starts_name = !i || (i > 1 && !depth && !strncmp(name + i - 2, "::", 2));

		if ((starts_name || name[i - 1] == '.') && starts_with_parts(name + i, text))
			return true;
		if (starts_name && !fnmatch(text, name + i, FNM_CASEFOLD))
			return true;
	}
	return false;
}

static bool form_matches(const struct name_pattern *pattern, const char *name)
{
	/* Where a name has an offset, as an unnamed frame's does, one that was typed counts. */
	return text_matches(pattern->typed, name) ||
	       (!(pattern->had_offset && strstr(name, "+0x")) && text_matches(pattern->bare, name));
}

static char *without_template_arguments(const char *name)
{
	char *plain = xcalloc(strlen(name) + 1, 1), *out = plain;
	unsigned int depth = 0;

	for (; *name; name++) {
		if (depth || *name == '<')
			depth = nest(depth, *name);
		else
			*out++ = *name;
	}
	return plain;
}

bool name_pattern_matches(const struct name_pattern *pattern, const char *name)
{
	/* A name may have a comma in it. */
	bool matches = !strcasecmp(pattern->list, name) || form_matches(pattern, name);

	if (!matches && strchr(name, '<')) {
		char *plain = without_template_arguments(name);

		matches = form_matches(pattern, plain);
		free(plain);
	}
	return matches;
}
