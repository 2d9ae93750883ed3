// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/trace/internal.h"
#include "lib/trace/system.h"

static struct settings settings;

uint32_t kontend_fit_ring_bytes(uint64_t bytes)
{
	uint32_t fitted = APP_MIN_RING_BYTES;

	while (fitted < bytes && fitted < APP_MAX_RING_BYTES)
		fitted *= 2;
	return fitted;
}

static bool append(char *text, size_t capacity, const char *more)
{
	size_t length = strlen(text), bytes = strlen(more) + 1;

	if (bytes > capacity - length)
		return false;
	memcpy(text + length, more, bytes);
	return true;
}

static bool parse_ring(const char *value)
{
	char *path = settings.ring_path;
	size_t capacity = sizeof(settings.ring_path);

	if ((*value == '/' || (getcwd(path, capacity) && append(path, capacity, "/"))) &&
	    append(path, capacity, value))
		return true;
	*path = '\0';
	return false;
}

static bool parse_reader(const char *value)
{
	return strchr(value, ':') && append(settings.reader, sizeof(settings.reader), value);
}

static bool parse_ring_size(const char *value)
{
	char *unit;
	uint64_t bytes = strtoull(value, &unit, 10);

	if (!bytes || bytes > UINT32_MAX)
		return false;
	if (*unit && strchr("kKmM", *unit)) {
		bytes <<= strchr("kK", *unit) ? 10 : 20;
		unit += unit[1] == 'i' ? 2 : 1;
	}
	if (*unit && strcmp(unit, "B") != 0)
		return false;
	settings.ring_bytes = kontend_fit_ring_bytes(bytes);
	return true;
}

static bool parse_level(const char *value)
{
	static const char *const names[] = { "debug", "info", "important", "off" };

	for (size_t level = 0; level < sizeof(names) / sizeof(*names); level++) {
		if (!strcmp(value, names[level])) {
			settings.level = level;
			return true;
		}
	}
	return false;
}

static bool parse_malloc(const char *value)
{
	settings.publish_malloc = !strcmp(value, "1");
	return settings.publish_malloc || !strcmp(value, "0");
}

static struct variable {
	const char *name;
	bool (*parse)(const char *value);
	const char *expected;
	bool for_private_copies;
	bool seen;
} variables[] = {
	{ APP_ENV_RING, parse_ring, "a shorter, absolute path", false, false },
	{ APP_ENV_READER, parse_reader, "what the kontend command sets", true, false },
	{ APP_ENV_RING_SIZE, parse_ring_size, "a size such as 256K or 4M", true, false },
	{ APP_ENV_LEVEL, parse_level, "debug, info, important or off", true, false },
	{ APP_ENV_MALLOC, parse_malloc, "0 or 1", false, false },
};

const struct settings *kontend_settings(void)
{
	bool private_copy = &kontend_private_copy && kontend_private_copy;

	if (!settings.ring_bytes) {
		settings.ring_bytes = APP_DEFAULT_RING_BYTES;
		settings.level = KONTEND_LEVEL_INFO;
	}
	for (size_t i = 0; i < sizeof(variables) / sizeof(*variables); i++) {
		struct variable *variable = &variables[i];
		const char *value = variable->seen ? NULL : secure_getenv(variable->name);

		if (!value || !*value || (private_copy && !variable->for_private_copies))
			continue;
		variable->seen = true;
		if (!variable->parse(value))
			kontend_warn("ignoring ", variable->name, ", which must be ",
				     variable->expected, NULL);
	}
	return &settings;
}
