// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "util/message.h"
#include "util/output_file.h"

static const char *const group_titles[] = {
	[COMMAND_MEASURE] = "Look at this machine now",
	[COMMAND_CAPTURE] = "Record once, look later",
	[COMMAND_MONITOR] = "Leave it on",
	[COMMAND_MODULE] = "The module",
};

static void print_help(void)
{
	fputs("kontend: which lock is this machine waiting on, who waits, and who holds it\n\n"
	      "Usage: kontend SUBCOMMAND [OPTION...]\n",
	      stdout);
	for (enum command_group group = 0; group <= COMMAND_MODULE; group++) {
		printf("\n%s:\n", group_titles[group]);
		for (const struct command *const *command = commands; command != commands_end;
		     command++)
			if ((*command)->group == group)
				printf("  %-10s%s\n", (*command)->name, (*command)->summary);
	}
	fputs("\nStart with 'sudo kontend stat -d 10'. 'kontend SUBCOMMAND --help' lists its options.\n",
	      stdout);
}

static const struct command *find_command(const char *name)
{
	for (const struct command *const *command = commands; command != commands_end; command++)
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
		return command->run(&options);
	if (result < 0)
		return EXIT_USAGE;
	arguments_print_help(command);
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	const char *first = argc > 1 ? argv[1] : "help";

	if (argc < 2 && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return run_command(1, (char *[]){ "top", NULL });
	if (!strcmp(first, "help") && argc > 2)
		return run_command(2, (char *[]){ argv[2], "--help", NULL });
	if (!strcmp(first, "help") || !strcmp(first, "--help") || !strcmp(first, "-h"))
		print_help();
	else if (!strcmp(first, "--version") || !strcmp(first, "-V"))
		puts("kontend " KONTEND_VERSION);
	else
		return run_command(argc - 1, argv + 1);
	return EXIT_SUCCESS;
}

/* Else the next file opened would take a closed stream's place. Writing to these still fails. */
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
	/* Only for the widths of characters: numbers read the same everywhere. */
	setlocale(LC_CTYPE, "");
	output_open(&standard, NULL, 0, 0);
	status = run(argc, argv);
	if (output_close(&standard) && status == EXIT_SUCCESS)
		return EXIT_FAILURE;
	return status;
}
