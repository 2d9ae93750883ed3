// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/affinity.h"
#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/last_resort.h"
#include "util/message.h"
#include "util/output_file.h"

static const struct command *find_command(const char *name)
{
	for_each_command(command)
		if (!strcmp((*command)->name, name))
			return *command;
	if (name[0] == '-')
		message("name a subcommand before %s; 'kontend --help' lists them", name);
	else
		message("there is no subcommand '%s'; 'kontend --help' lists them", name);
	return NULL;
}

static int run_command(int argc, char **argv)
{
	const struct command *command = find_command(argv[0]);
	struct options options;
	int result;

	if (!command)
		return EXIT_USAGE;
	result = arguments_parse(&options, command, argc, argv);
	if (!result)
		return command_run(command, &options);
	if (result < 0)
		return EXIT_USAGE;
	help_print(command);
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	const char *first = argc > 1 ? argv[1] : "help";

	if (argc < 2 && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return run_command(1, (char *[]){ "top", NULL });
	if (!strcmp(first, LAST_RESORT_ARGUMENT))
		return last_resort_wait(argc - 2, argv + 2);
	if (!strcmp(first, "help") && argc > 2)
		return run_command(2, (char *[]){ argv[2], "--help", NULL });
	if (!strcmp(first, "help") || !strcmp(first, "--help") || !strcmp(first, "-h"))
		help_print_overview();
	else if (!strcmp(first, "--version") || !strcmp(first, "-V"))
		puts("kontend " KONTEND_VERSION);
	else
		return run_command(argc - 1, argv + 1);
	return EXIT_SUCCESS;
}

/*
 * Open /dev/null in place of each closed standard stream, or the next file would get its
 * descriptor. It is read-only, so that writing to the stream still fails.
 */
static void fill_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
			exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	struct output standard;
	int status;

	fill_standard_streams();
	affinity_leave_isolated();
	/* The locale decides only how characters are shown. Numbers read the same everywhere. */
	setlocale(LC_CTYPE, "");
	output_open(&standard, NULL, 0, 0);
	status = run(argc, argv);
	if (output_close(&standard) && status == EXIT_SUCCESS)
		return EXIT_FAILURE;
	return status;
}
