// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/counter_options.h"

#include "util/list.h"
#include "util/message.h"
#include "util/units.h"

static struct counters_options chosen;
static const char *first_given;

static const char *note(const char *option)
{
	first_given = first_given ?: option;
	return option;
}

static bool parse_period(const char *option, const char *value, uint64_t *ns)
{
	if (parse_wait(note(option), value, ns))
		return false;
	if (*ns >= KONTEND_MIN_PERIOD_NS && *ns <= KONTEND_MAX_PERIOD_NS)
		return true;
	message("%s: '%s' is out of range; give from 1ms to 1h", option, value);
	return false;
}

static bool parse_sample_period(const char *value)
{
	return parse_period("--sample-period", value, &chosen.period_ns);
}

static bool parse_expensive_period(const char *value)
{
	return parse_period("--expensive-period", value, &chosen.memory_period_ns);
}

static bool parse_fast_period(const char *value)
{
	return parse_period("--fast-period", value, &chosen.fast_period_ns);
}

static bool parse_high_frequency(const char *value)
{
	note("--high-frequency");
	chosen.high_frequency = true;
	return true;
}

bool counter_parse_tids(const char *option, const char *value, struct tid_list *list)
{
	const char *rest = value, *word;
	size_t length;

	while (next_list_word(&rest, &word, &length)) {
		int64_t tid = read_digits(word, length, INT32_MAX);

		if (tid <= 0) {
			message("%s: '%s' is not a list of thread ids, such as 1200,1207", option,
				value);
			return false;
		}
		if (list->count == KONTEND_MAX_WATCHED) {
			message("%s: too many threads; give at most %d", option,
				KONTEND_MAX_WATCHED);
			return false;
		}
		list->tids[list->count++] = tid;
	}
	return true;
}

static bool parse_watch(const char *value)
{
	chosen.high_frequency = true;
	return counter_parse_tids(note("--watch"), value, &chosen.watched);
}

static bool parse_all_threads(const char *value)
{
	note("--all-threads");
	chosen.all_threads = true;
	return true;
}

const struct command_option counter_option_table[] = {
	PARSED_OPTION("sample-period", "TIME", "sample counters this often (default 50ms)",
		      parse_sample_period),
	PARSED_OPTION("expensive-period", "TIME", "mappings and malloc this often (default 1s)",
		      parse_expensive_period),
	PARSED_OPTION("fast-period", "TIME", "the high-frequency period (default 7ms, from 1ms)",
		      parse_fast_period),
	PARSED_OPTION("high-frequency", NULL, "start in high-frequency mode", parse_high_frequency),
	PARSED_OPTION("watch", "TID,...", "sample these threads at high frequency", parse_watch),
	PARSED_OPTION("all-threads", NULL, "sample every thread, not only the target's",
		      parse_all_threads),
	{ NULL },
};

const char *counter_option_given(void)
{
	return first_given;
}

const struct counters_options *counter_options(void)
{
	return &chosen;
}
