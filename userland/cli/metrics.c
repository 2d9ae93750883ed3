// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "util/output_file.h"
#include "serve/metrics.h"

static bool names_apps;

/* Replacing the last run's file is the point of a textfile, and needs no --force. */
static bool holds_metrics(const char *path)
{
	char start[sizeof(METRICS_SIGNATURE)] = "";
	struct stat status;
	bool ours;
	FILE *file;

	if (!path || stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	file = fopen(path, "re");
	if (!file)
		return false;
	ours = fgets(start, sizeof(start), file) && !strcmp(start, METRICS_SIGNATURE);
	fclose(file);
	return ours;
}

static int run_metrics(struct options *options)
{
	unsigned int flags = options->output_flags | OUTPUT_ATOMIC;
	size_t most_locks = options->given & OPTION_ROWS ? options->query.limit :
							   METRICS_DEFAULT_LOCKS;
	struct output output;

	if (holds_metrics(options->output))
		flags |= OUTPUT_FORCE;
	if (output_open(&output, options->output, 0644, flags))
		return EXIT_FAILURE;
	if (metrics_write_once(output.file, most_locks,
			       options->output && !names_apps ? CONCEAL_APPS : 0)) {
		output_discard(&output);
		return EXIT_FAILURE;
	}
	return output_close(&output) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command_option metrics_options[] = {
	FLAG_OPTION("app-names", "name applications' locks in the file of -o too", &names_apps),
	{ NULL },
};

static const struct command metrics_command = {
	.name = "metrics",
	.group = COMMAND_MONITOR,
	.summary = "print the totals in Prometheus' text format",
	.help = "Prints the totals since the module was loaded, the locks that threads are stuck\n"
		"on and, after 'kontend enable', the 20 (or -n) most contended locks. It clears\n"
		"nothing, and never loads the module.\n"
		"-o replaces the file atomically, as node_exporter's textfile collector needs.\n"
		"Anybody can read that file, so applications' locks have no names in it.\n",
	.shared = OPTION_ROWS | OPTION_OUTPUT,
	.options = metrics_options,
	.run = run_metrics,
};

REGISTER_COMMAND(metrics_command);
