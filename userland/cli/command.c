// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"

#include "stages/filter_tally.h"

/* Whatever the subcommand, a filter that matched nothing is explained after its output. */
int command_run(const struct command *command, struct options *options)
{
	struct filter_tally tally;
	int status;

	filter_tally_init(&tally, &options->filter);
	options->filter.tally = &tally;
	status = command->run(options);
	if (!status || options->command)
		filter_tally_explain(&tally);
	options->filter.tally = NULL;
	filter_tally_destroy(&tally);
	return status;
}
