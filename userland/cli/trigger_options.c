// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/trigger_options.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

#define MAX_SIDE_NS (3600 * NS_PER_SECOND)
#define MAX_KEEP 100000
#define MIN_WINDOW_BYTES (1ULL << 20)
#define MAX_WINDOW_BYTES (16ULL << 30)
#define INTERVAL_PREFIX "interval:"

static struct trigger_options options = {
	.wait_ns = UINT64_MAX,
	.before_ns = 5 * NS_PER_SECOND,
	.after_ns = 2 * NS_PER_SECOND,
	.hold_off_ns = 10 * NS_PER_SECOND,
	.keep = 10,
	.window_bytes = 64 << 20,
};

const struct trigger_options *trigger_options(void)
{
	return &options;
}

/* "signal:USR1", "signal:SIGUSR1", "SIGUSR1" or "USR1", in any case. */
static bool names_signal(const char *text, const char *name)
{
	if (!strncasecmp(text, "signal:", strlen("signal:")))
		text += strlen("signal:");
	if (!strncasecmp(text, "SIG", strlen("SIG")))
		text += strlen("SIG");
	return !strcasecmp(text, name);
}

/* @subject is what stood before the '>'. */
static bool add_limit(const char *subject, uint64_t ns)
{
	size_t prefix = strlen(INTERVAL_PREFIX);
	bool named = !strncasecmp(subject, INTERVAL_PREFIX, prefix) && subject[prefix];

	if (!strcasecmp(subject, "wait"))
		options.wait_ns = MIN(options.wait_ns, ns);
	else if (named || !strcasecmp(subject, "interval"))
		options.intervals[options.nr_intervals++] = (struct interval_condition){
			named ? xasprintf("%.*s", KONTEND_MAX_NAME_BYTES, subject + prefix) : NULL,
			ns,
		};
	else
		return false;
	options.longest_ns = MAX(options.longest_ns, ns);
	return true;
}

bool trigger_parse_condition(const char *value)
{
	/* A name may hold one too, and a time cannot. */
	const char *sign = strrchr(value, '>');
	bool known;

	options.given = true;
	if (options.nr_conditions++ >= MAX_CONDITIONS) {
		message("--trigger: give at most %d conditions", MAX_CONDITIONS);
		return false;
	}
	if (sign) {
		int length = sign - value;
		char *subject;
		uint64_t ns;

		if (parse_wait("--trigger", sign + 1 + strspn(sign + 1, " "), &ns))
			return false;
		while (length && value[length - 1] == ' ')
			length--;
		subject = xasprintf("%.*s", length, value);
		known = add_limit(subject, ns);
		free(subject);
	} else {
		known = !strcasecmp(value, "signal") || names_signal(value, "USR1") ||
			names_signal(value, "USR2");
	}
	if (!known)
		message("--trigger: '%s' is no condition; give 'wait>TIME', 'interval:NAME>TIME' or 'interval>TIME', in quotes for the shell, or signal (SIGUSR1) or signal:USR2",
			value);
	return known;
}

static bool parse_side(const char *option, const char *value, uint64_t *ns)
{
	options.given = true;
	if (parse_duration(option, value, ns))
		return false;
	if (*ns > MAX_SIDE_NS)
		message("%s: '%s' is too long; give at most 1h", option, value);
	return *ns <= MAX_SIDE_NS;
}

bool trigger_parse_before(const char *value)
{
	return parse_side("--before", value, &options.before_ns);
}

bool trigger_parse_after(const char *value)
{
	return parse_side("--after", value, &options.after_ns);
}

bool trigger_parse_hold_off(const char *value)
{
	options.given = true;
	return !parse_duration("--hold-off", value, &options.hold_off_ns);
}

bool trigger_parse_keep(const char *value)
{
	int64_t count = read_digits(value, strlen(value), MAX_KEEP);

	options.given = true;
	options.keep = count;
	if (count > 0)
		return true;
	message("--keep: '%s' is no number of files; give from 1 to %d", value, MAX_KEEP);
	return false;
}

bool trigger_parse_window_size(const char *value)
{
	options.given = true;
	if (parse_size("--window-size", value, &options.window_bytes))
		return false;
	if (options.window_bytes >= MIN_WINDOW_BYTES && options.window_bytes <= MAX_WINDOW_BYTES)
		return true;
	message("--window-size: '%s' is out of range; give from 1M to 16G", value);
	return false;
}
