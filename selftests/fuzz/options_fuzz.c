// SPDX-License-Identifier: GPL-2.0-only
/*
 * Command lines, a word on each line of the input. No subcommand is run, so the parsers that
 * only a run would reach are given the last word.
 */
#include <stdlib.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/counter_options.h"
#include "cli/trigger_options.h"
#include "fuzz/fuzz.h"
#include "util/wall_time.h"

#define MAX_WORDS 200

static void parse_quantities(const char *word)
{
	static const struct wall_time_span span = { .start_ns = 1767322800000000000LL,
						    .end_ns = 1767409300000000000LL };
	double percent;
	uint64_t value;
	int64_t moment;

	if (!parse_duration("-d", word, &value) && value > INT64_MAX)
		abort();
	if (!parse_size("--size", word, &value))
		format_size(value);
	if (!parse_percent("--percent", word, &percent) && !(percent >= 0))
		abort();
	if (!parse_wall_time("--since", word, &span, &moment))
		format_wall_time(moment);
}

/* The command stops at the first refusal, but the array's bound must not rely on that. */
static void parse_conditions(char *const *words)
{
	for (; words[0] && words[1]; words++) {
		if (!strcmp(words[0], "--trigger"))
			trigger_parse_condition(words[1]);
		if (trigger_options()->nr_intervals > MAX_CONDITIONS)
			abort();
	}
}

/*
 * The command parses one line in its life, so these lists only grow. Left full, they would make
 * their parsers refuse every later input unread.
 */
static void empty_lists(void)
{
	struct trigger_options *trigger = (struct trigger_options *)trigger_options();
	struct counters_options *counters = (struct counters_options *)counter_options();

	while (trigger->nr_intervals)
		free((char *)trigger->intervals[--trigger->nr_intervals].name);
	trigger->nr_conditions = 0;
	counters->watched.count = 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *rest = text;
	char *words[MAX_WORDS + 1] = { NULL };
	struct options options;
	int count = 0;

	do
		words[count++] = strsep(&rest, "\n");
	while (rest && count < MAX_WORDS);
	parse_quantities(words[count - 1]);
	parse_conditions(words);
	empty_lists();

	for (const struct command *const *command = commands; command != commands_end; command++) {
		if (strcmp((*command)->name, words[0]) != 0)
			continue;
		fuzz_reset_getopt();
		arguments_parse(&options, *command, count, words);
	}
	empty_lists();
	free(text);
	return 0;
}
