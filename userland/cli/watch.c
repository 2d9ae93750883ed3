// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/counter_options.h"
#include "source/module/watch.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/list.h"
#include "util/message.h"
#include "util/units.h"

static struct tid_list added, removed, recordings;
static int high_frequency = -1;

static bool parse_add(const char *value)
{
	return counter_parse_tids("--add", value, &added);
}

static bool parse_remove(const char *value)
{
	return counter_parse_tids("--remove", value, &removed);
}

static bool parse_high_frequency(const char *value)
{
	high_frequency = is_word(value, strlen(value), "on");
	if (high_frequency || is_word(value, strlen(value), "off"))
		return true;
	message("--high-frequency: '%s' is neither on nor off", value);
	return false;
}

static bool parse_recording(const char *value)
{
	if (!counter_parse_tids("--recording", value, &recordings))
		return false;
	if (recordings.count > 1)
		message("--recording: name only one process");
	return recordings.count == 1;
}

/* 0 after a message, unless there is just one. */
static uint32_t find_recording(void)
{
	uint32_t pids[2];
	size_t count = watch_find(pids, ARRAY_SIZE(pids));

	if (count == 1)
		return pids[0];
	if (count)
		message("%zu processes sample counters, such as %u and %u; choose with --recording PID",
			count, pids[0], pids[1]);
	else
		message("nothing samples counters; start 'kontend counters' or 'kontend record --counters' first, as this user");
	return 0;
}

static int ask(uint32_t pid, enum watch_action action, uint32_t argument,
	       struct kontend_sampler_state *state)
{
	int err = watch_ask(pid, action, argument, state);

	if (err == -ECONNREFUSED)
		message("process %u samples no counters for this user; name a running 'kontend counters' or 'kontend record --counters', as its user",
			pid);
	else if (err == -ETIMEDOUT)
		message("process %u does not answer; see whether it is stopped, or its output is blocked",
			pid);
	else
		watch_explain(err, argument);
	return err;
}

static void print_json(uint32_t pid, const struct kontend_sampler_state *state)
{
	struct json json = { .out = stdout };

	json_object_begin(&json, NULL);
	json_uint(&json, "recording", pid);
	json_bool(&json, "high_frequency", state->flags & KONTEND_SAMPLER_HIGH_FREQUENCY);
	json_uint(&json, "period_ns", state->period_ns);
	json_uint(&json, "fast_period_ns", state->fast_period_ns);
	json_array_begin(&json, "watched");
	for (uint32_t i = 0; i < state->nr_watched; i++)
		json_uint(&json, NULL, state->watched[i]);
	json_array_end(&json);
	json_object_end(&json);
}

static void print_text(uint32_t pid, const struct kontend_sampler_state *state)
{
	bool fast = state->flags & KONTEND_SAMPLER_HIGH_FREQUENCY;

	printf("Recording %u: high frequency is %s, so watched threads are sampled every %s.\n",
	       pid, fast ? "on" : "off",
	       format_duration(fast ? state->fast_period_ns : state->period_ns).text);
	printf("Watched:%s", state->nr_watched ? "" : " none");
	for (uint32_t i = 0; i < state->nr_watched; i++)
		printf(" %u", state->watched[i]);
	putchar('\n');
}

static int run_watch(struct options *options)
{
	uint32_t pid = recordings.count ? recordings.tids[0] : find_recording();
	struct kontend_sampler_state state;
	bool failed = false;

	if (!pid || ask(pid, WATCH_SHOW, 0, &state))
		return EXIT_FAILURE;
	for (uint32_t i = 0; i < removed.count; i++)
		failed |= ask(pid, WATCH_REMOVE, removed.tids[i], &state) != 0;
	for (uint32_t i = 0; i < added.count; i++)
		failed |= ask(pid, WATCH_ADD, added.tids[i], &state) != 0;
	if (ask(pid, high_frequency < 0 ? WATCH_SHOW : WATCH_HIGH_FREQUENCY, high_frequency > 0,
		&state))
		return EXIT_FAILURE;
	if (options->given & OPTION_JSON)
		print_json(pid, &state);
	else
		print_text(pid, &state);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command_option watch_options[] = {
	PARSED_OPTION("add", "TID,...", "put these threads on the watch list", parse_add),
	PARSED_OPTION("remove", "TID,...", "take these off it", parse_remove),
	PARSED_OPTION("high-frequency", "on|off", "switch high-frequency mode",
		      parse_high_frequency),
	PARSED_OPTION("recording", "PID", "which kontend process, if there are several",
		      parse_recording),
	{ NULL },
};

static const struct command watch_command = {
	.name = "watch",
	.group = COMMAND_MEASURE,
	.summary = "change which threads are sampled at high frequency",
	.help = "Changes a running 'kontend counters' or 'kontend record --counters', and shows its\n"
		"mode and watch list.\n"
		"\n"
		"Examples:\n"
		"  kontend watch --add 4312,4313 --high-frequency on\n"
		"  kontend watch --high-frequency off\n",
	.shared = OPTION_JSON,
	.options = watch_options,
	.run = run_watch,
};
REGISTER_COMMAND(watch_command);
