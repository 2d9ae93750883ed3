// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/cpu_list.h"

#include <ctype.h>
#include <linux/kontend.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/spaces.h"

static bool parse_cpu(const char **text, unsigned long *cpu)
{
	char *end;

	*text = skip_spaces(*text);
	if (!isdigit((unsigned char)**text))
		return false;
	*cpu = strtoul(*text, &end, 10);
	*text = skip_spaces(end);
	return *cpu < KONTEND_MAX_CPUS;
}

bool cpu_list_parse(const char *text, uint64_t *mask)
{
	for (;;) {
		unsigned long first, last;

		if (!parse_cpu(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!parse_cpu(&text, &last) || last < first)
				return false;
		}
		for (unsigned long cpu = first; cpu <= last; cpu++)
			mask[cpu / 64] |= 1ULL << cpu % 64;
		if (!*text)
			return true;
		text += *text == ',';
	}
}

bool cpu_list_read(const char *name, uint64_t *mask)
{
	char path[64], *list = NULL;
	bool parsed;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/%s", name);
	file = fopen(path, "re");
	if (!file)
		return false;
	parsed = fscanf(file, "%ms", &list) == 1 && cpu_list_parse(list, mask);
	free(list);
	fclose(file);
	return parsed;
}

bool cpu_list_online(uint64_t *mask)
{
	return cpu_list_read("online", mask);
}
