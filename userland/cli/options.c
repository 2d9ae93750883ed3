// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/options.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "capture/wrappers.h"
#include "cli/command.h"
#include "source/cpu_list.h"
#include "util/list.h"
#include "util/message.h"
#include "util/output_file.h"
#include "util/units.h"

#define MIN_RING_BYTES 4096

/* Returns whether the @length bytes at @text are a decimal number from 1 to @max. */
static bool read_number(const char *text, size_t length, uint32_t max, uint32_t *number)
{
	int64_t value = read_digits(text, length, max);

	*number = value;
	return value > 0;
}

/* The first --by replaces the default keys. */
static int add_keys(struct options *options, const char *option, const char *value)
{
	struct query more = { 0 };

	if (!(options->given & OPTION_BY))
		return parse_keys(option, value, &options->query);
	if (parse_keys(option, value, &more))
		return -EINVAL;
	for (size_t i = 0; i < more.nr_keys; i++)
		query_add_key(&options->query, more.keys[i]);
	return 0;
}

static char *key_choices(const struct command *command)
{
	char *list = NULL;

	for (enum key key = 0; key < NR_KEYS; key++) {
		if (!key_has(key, command->refused_keys) &&
		    !(command->refusal && key == command->refused_key))
			list_add_once(&list, key_name(key));
	}
	return list;
}

static int set_sort(struct options *options, const char *option, const char *value)
{
	return parse_sort(option, value, &options->query.sort);
}

static char *sort_choices(const struct command *command)
{
	char *list = NULL;

	for_each_figure(figure, FIGURES_SORT)
		list_add_once(&list, figure_table[figure].name);
	return list;
}

static int set_rows(struct options *options, const char *option, const char *value)
{
	uint32_t rows = 0;

	if (!is_word(value, strlen(value), "all") &&
	    !read_number(value, strlen(value), UINT32_MAX, &rows)) {
		message("%s: '%s' is no number of rows; give 1 to %u, or 'all'", option, value,
			UINT32_MAX);
		return -EINVAL;
	}
	options->query.limit = rows;
	return 0;
}

static int add_ids(const char *option, const char *value, uint32_t *ids, uint32_t *nr_ids)
{
	const char *list = value, *item;
	size_t length;

	while (next_list_word(&list, &item, &length)) {
		if (*nr_ids == KONTEND_MAX_FILTER_IDS) {
			message("%s takes at most %d ids; for more, use --cgroup", option,
				KONTEND_MAX_FILTER_IDS);
			return -EINVAL;
		}
		if (!read_number(item, length, INT_MAX, &ids[(*nr_ids)++])) {
			message("%s: '%s' is no list of ids; give numbers, as in 412 or 412,977",
				option, value);
			return -EINVAL;
		}
	}
	return 0;
}

static int add_pids(struct options *options, const char *option, const char *value)
{
	return add_ids(option, value, options->filter.pids, &options->filter.nr_pids);
}

static int add_tids(struct options *options, const char *option, const char *value)
{
	return add_ids(option, value, options->filter.tids, &options->filter.nr_tids);
}

static int set_cgroup(struct options *options, const char *option, const char *value)
{
	if (options->filter.cgroup) {
		message("%s takes one cgroup, with all below it; name a common parent", option);
		return -EINVAL;
	}
	options->filter.cgroup = value;
	return 0;
}

static int add_cpus(struct options *options, const char *option, const char *value)
{
	options->filter.has_cpus = true;
	if (cpu_list_parse(value, options->filter.cpu_mask))
		return 0;
	message("%s: '%s' is no list of CPUs; give numbers below %d, as in 2 or 0-3,8", option,
		value, KONTEND_MAX_CPUS);
	return -EINVAL;
}

static int add_types(struct options *options, const char *option, const char *value)
{
	return parse_lock_types(option, value, &options->filter.type_mask);
}

static char *type_choices(const struct command *command)
{
	return lock_type_choices();
}

static int set_min_wait(struct options *options, const char *option, const char *value)
{
	return parse_wait(option, value, &options->filter.min_wait_ns);
}

static int add_pattern(const char *option, const char *value, const char **patterns, uint32_t *nr)
{
	if (*nr == FILTER_MAX_PATTERNS) {
		message("%s can be given %d times at most; join the names with commas", option,
			FILTER_MAX_PATTERNS);
		return -EINVAL;
	}
	patterns[(*nr)++] = value;
	return 0;
}

static int add_locks(struct options *options, const char *option, const char *value)
{
	return add_pattern(option, value, options->filter.locks, &options->filter.nr_locks);
}

static int add_callers(struct options *options, const char *option, const char *value)
{
	return add_pattern(option, value, options->filter.callers, &options->filter.nr_callers);
}

static int add_wrappers(struct options *options, const char *option, const char *value)
{
	wrappers_add(value);
	return 0;
}

static int set_since(struct options *options, const char *option, const char *value)
{
	options->since = value;
	return 0;
}

static int set_until(struct options *options, const char *option, const char *value)
{
	options->until = value;
	return 0;
}

static int set_duration(struct options *options, const char *option, const char *value)
{
	int err = parse_duration(option, value, &options->duration_ns);

	if (err || options->duration_ns)
		return err;
	message("%s: '%s' is no time at all; give one such as 10 or 500ms, or leave the option out",
		option, value);
	return -EINVAL;
}

static int set_depth(struct options *options, const char *option, const char *value)
{
	if (read_number(value, strlen(value), KONTEND_MAX_STACK_DEPTH, &options->stack_depth))
		return 0;
	message("%s: '%s' is no stack depth; give a number from 1 to %d", option, value,
		KONTEND_MAX_STACK_DEPTH);
	return -EINVAL;
}

static int set_size(const char *option, const char *value, uint32_t min, uint32_t max,
		    uint32_t *size)
{
	uint64_t bytes;
	int err = parse_size(option, value, &bytes);

	if (err)
		return err;
	if (bytes < min || bytes > max) {
		message("%s: '%s' is out of range; give from %s to %s", option, value,
			format_size(min).text, format_size(max).text);
		return -EINVAL;
	}
	*size = bytes;
	return 0;
}

static int set_table_size(struct options *options, const char *option, const char *value)
{
	return set_size(option, value, KONTEND_MIN_TABLE_BYTES, KONTEND_MAX_TABLE_BYTES,
			&options->table_bytes);
}

static int set_ring_size(struct options *options, const char *option, const char *value)
{
	return set_size(option, value, MIN_RING_BYTES, KONTEND_MAX_RING_BYTES,
			&options->ring_bytes);
}

static int set_output(struct options *options, const char *option, const char *value)
{
	options->output = value;
	return 0;
}

static int set_force(struct options *options, const char *option, const char *value)
{
	options->output_flags |= OUTPUT_FORCE;
	return 0;
}

const struct shared_option shared_options[] = {
	{ OPTION_DURATION, 'd', "duration", "TIME", "stop after this long: 10, 1.5s, 2m",
	  .parse = set_duration },
	{ OPTION_BY, 0, "by", "KEY,...", NULL, .parse = add_keys, key_choices },
	{ OPTION_SORT, 0, "sort", "FIELD", NULL, .parse = set_sort, sort_choices },
	{ OPTION_ROWS, 'n', "rows", "N", "show this many rows, or 'all'", .parse = set_rows },
	{ OPTION_HOLDS, 0, "holds", NULL, "also rank how long the locks were held, and by whom",
	  .parse = NULL },
	{ OPTION_PID, 'p', "pid", "PID,...", "only these processes", .parse = add_pids },
	{ OPTION_TID, 0, "tid", "TID,...", "only these threads", .parse = add_tids },
	{ OPTION_CGROUP, 0, "cgroup", "PATH", "only this cgroup and those below it",
	  .parse = set_cgroup },
	{ OPTION_CPUS, 'C', "cpus", "LIST", "only these CPUs: 0-3,8", .parse = add_cpus },
	{ OPTION_TYPE, 0, "type", "TYPE,...", "only these lock types: spinlock, mutex, rwsem:W",
	  .parse = add_types, type_choices },
	{ OPTION_MIN_WAIT, 0, "min-wait", "TIME", "only waits at least this long: 250us, 1ms",
	  .parse = set_min_wait },
	{ OPTION_LOCK, 0, "lock", "NAME,...", "only these locks: mmap_lock, 'inode.*'",
	  .parse = add_locks },
	{ OPTION_CALLER, 0, "caller", "NAME,...", "only locks taken by these functions",
	  .parse = add_callers },
	{ OPTION_WRAPPER, 0, "wrapper", "NAME,...", "functions that only lock for their callers",
	  .parse = add_wrappers },
	{ OPTION_SINCE, 0, "since", "TIME", "from this time of day (03:02) or offset (+5m)",
	  .parse = set_since },
	{ OPTION_UNTIL, 0, "until", "TIME", "up to this time of day or offset",
	  .parse = set_until },
	{ OPTION_DEPTH, 0, "depth", "N", "frames in a stack, up to 64 (default 16)",
	  .parse = set_depth },
	{ OPTION_USER_STACKS, 0, "user-stacks", NULL, "continue stacks into the application",
	  .parse = NULL },
	{ OPTION_USER_LOCKS, 0, "user-locks", NULL, "preload the shim: spinlocks, or no module",
	  .parse = NULL },
	{ OPTION_INFER_HOLDERS, 0, "infer-holders", NULL, "infer spinlocks' holders from events",
	  .parse = NULL },
	{ OPTION_FULL, 0, "full", NULL, "keep every detail, however large the capture",
	  .parse = NULL },
	{ OPTION_TABLE_SIZE, 0, "table-size", "SIZE", "each CPU's table of statistics: 4M",
	  .parse = set_table_size },
	{ OPTION_RING_SIZE, 0, "ring-size", "SIZE", "each CPU's or thread's ring of events: 16M",
	  .parse = set_ring_size },
	{ OPTION_JSON, 0, "json", NULL, "print JSON", .parse = NULL },
	{ OPTION_CSV, 0, "csv", NULL, "print comma-separated values", .parse = NULL },
	{ OPTION_OUTPUT, 'o', "output", "FILE", "write to this file; - is standard output",
	  .parse = set_output },
	{ OPTION_OUTPUT, 0, "force", NULL, "replace the file if it exists", .parse = set_force },
	{ .parse = 0 },
};
