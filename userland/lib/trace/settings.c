// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/trace/settings.h"

#include <kontend/trace.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/trace/private_copy.h"
#include "lib/trace/setting_text.h"
#include "lib/trace/system.h"

/* What to say of a value. All zero if it is good. */
struct complaint {
	const char *expected; /* if it is ignored */
	const char *remark; /* if it is used after all */
	const char *used; /* what is then taken in its place */
};

static struct settings settings = { .level = KONTEND_LEVEL_INFO };

uint32_t kontend_fit_ring_bytes(uint64_t bytes)
{
	uint32_t fitted = APP_MIN_RING_BYTES;

	while (fitted < bytes && fitted < APP_MAX_RING_BYTES)
		fitted *= 2;
	return fitted;
}

static bool append(char *buffer, size_t capacity, struct text more)
{
	size_t length = strlen(buffer);

	if (more.length >= capacity - length)
		return false;
	*(char *)mempcpy(buffer + length, more.start, more.length) = '\0';
	return true;
}

static struct complaint must_be(bool good, const char *expected)
{
	return (struct complaint){ .expected = good ? NULL : expected };
}

static struct complaint parse_ring(struct text value)
{
	char *path = settings.ring_path;
	size_t capacity = sizeof(settings.ring_path);

	if ((*value.start != '/' &&
	     !(getcwd(path, capacity) && append(path, capacity, (struct text){ "/", 1 }))) ||
	    !append(path, capacity, value)) {
		*path = '\0';
		return must_be(false, "a shorter, absolute path");
	}
	if (kontend_text_is(value, WORDS_FOR_YES WORDS_FOR_NO))
		return (struct complaint){ .remark = " is a file's path, not a switch",
					   .used = path };
	return (struct complaint){ 0 };
}

static struct complaint parse_reader(struct text value)
{
	return must_be(memchr(value.start, ':', value.length) &&
			       append(settings.reader, sizeof(settings.reader), value),
		       "what the kontend command sets");
}

static struct complaint parse_ring_size(struct text value)
{
	static const char out_of_range[] = " must be from 64K to 16M";
	uint64_t bytes = kontend_text_size(value);

	if (!bytes)
		return must_be(false,
			       "a size such as 256K, 1.5M or 4MiB, with no thousands separator");
	settings.ring_bytes = kontend_fit_ring_bytes(bytes);
	if (bytes < APP_MIN_RING_BYTES)
		return (struct complaint){ .remark = out_of_range, .used = "64K" };
	if (bytes > APP_MAX_RING_BYTES)
		return (struct complaint){ .remark = out_of_range, .used = "16M" };
	return (struct complaint){ 0 };
}

static struct complaint parse_level(struct text value)
{
	static const char *const names[] = {
		[KONTEND_LEVEL_DEBUG] = "debug ",
		[KONTEND_LEVEL_INFO] = ("info " WORDS_FOR_YES),
		[KONTEND_LEVEL_IMPORTANT] = "important ",
		[KONTEND_LEVEL_OFF] = WORDS_FOR_NO,
	};

	for (size_t level = 0; level < sizeof(names) / sizeof(*names); level++) {
		if (kontend_text_is(value, names[level])) {
			settings.level = level;
			return (struct complaint){ 0 };
		}
	}
	return must_be(false, "debug, info, important or off");
}

static struct complaint parse_malloc(struct text value)
{
	settings.publish_malloc = kontend_text_is(value, WORDS_FOR_YES);
	return must_be(settings.publish_malloc || kontend_text_is(value, WORDS_FOR_NO),
		       "yes or no");
}

static struct variable {
	const char *name;
	struct complaint (*parse)(struct text value);
	bool for_shim;
	bool seen;
} variables[] = {
	{ APP_ENV_RING, parse_ring, false, false },
	{ APP_ENV_READER, parse_reader, true, false },
	{ APP_ENV_RING_SIZE, parse_ring_size, true, false },
	{ APP_ENV_LEVEL, parse_level, true, false },
	{ APP_ENV_MALLOC, parse_malloc, false, false },
};

#define NR_VARIABLES (sizeof(variables) / sizeof(*variables))

/* A variable that is empty counts as one that is not set. */
static struct complaint read_variable(struct variable *variable)
{
	struct text value = kontend_text_trim(secure_getenv(variable->name) ?: "");

	if (variable->seen || !value.length)
		return (struct complaint){ 0 };
	variable->seen = true;
	return variable->parse(value);
}

static void complain(const char *name, const struct complaint *complaint)
{
	if (complaint->expected)
		kontend_warn("ignoring ", name, ", which must be ", complaint->expected, NULL);
	else if (complaint->remark)
		kontend_warn(name, complaint->remark, "; using ", complaint->used, NULL);
}

/* In a process that has both, the library leaves it to the shim to complain. */
static bool shim_reads_too(void)
{
	return !is_private_copy() && !kontend_shim_obstacle() &&
	       strstr(secure_getenv("LD_PRELOAD") ?: "", APP_SHIM_NAME);
}

const struct settings *kontend_settings(void)
{
	for (struct variable *variable = variables; variable < variables + NR_VARIABLES;
	     variable++) {
		struct complaint complaint;

		if (is_private_copy() && !variable->for_shim)
			continue;
		complaint = read_variable(variable);
		if (!variable->for_shim || !shim_reads_too())
			complain(variable->name, &complaint);
	}
	return &settings;
}

void kontend_settings_mend_environment(void)
{
	for (struct variable *variable = variables; variable < variables + NR_VARIABLES;
	     variable++) {
		struct complaint complaint;

		if (!variable->for_shim)
			continue;
		complaint = read_variable(variable);
		complain(variable->name, &complaint);
		if (complaint.expected)
			unsetenv(variable->name);
		else if (complaint.remark)
			setenv(variable->name, complaint.used, 1);
	}
}
