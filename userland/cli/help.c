// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/help.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/arguments.h"
#include "util/alloc.h"
#include "util/list.h"

#define HELP_COLUMN 26
#define CHOICES_WIDTH 50

static const char *const group_titles[] = {
	[COMMAND_MEASURE] = "Look at this machine now",
	[COMMAND_CAPTURE] = "Record once, look later",
	[COMMAND_MONITOR] = "Leave it on",
	[COMMAND_MODULE] = "The module",
};

void help_print_overview(void)
{
	fputs("kontend: which lock is this machine waiting on, who waits, and who holds it\n\n"
	      "Usage: kontend SUBCOMMAND [OPTION...]\n",
	      stdout);
	for (enum command_group group = 0; group < ARRAY_SIZE(group_titles); group++) {
		printf("\n%s:\n", group_titles[group]);
		for_each_command(command)
			if ((*command)->group == group)
				printf("  %-10s%s\n", (*command)->name, (*command)->summary);
	}
	fputs("\nStart with 'sudo kontend stat -d 10'. 'kontend SUBCOMMAND --help' lists its options.\n",
	      stdout);
}

char *help_usage(const struct command *command)
{
	struct command_option options[MAX_OPTIONS];
	char *usage = xasprintf("kontend %s", command->name);

	/* Every subcommand has --help. */
	if (arguments_list_options(command, options) > 1)
		xappendf(&usage, " [OPTION...]");
	if (command->operands)
		xappendf(&usage, " %s", command->operands);
	if (command->shared & OPTION_COMMAND)
		xappendf(&usage, " [-- COMMAND...]");
	return usage;
}

char *help_description(const struct command *command)
{
	char *text = command->help_head ? command->help_head() : NULL;

	xappendf(&text, "%s", command->help ?: "");
	return text;
}

char *help_option_title(const struct command_option *option)
{
	char *title = option->letter ? xasprintf("-%c, ", option->letter) : NULL;

	xappendf(&title, "--%s", option->name);
	if (option->argument)
		xappendf(&title, " %s", option->argument);
	return title;
}

char *help_option_text(const struct command *command, const struct command_option *option)
{
	const char *rest, *word;
	char *text, *line;
	size_t length;

	if (option->help)
		return xasprintf("%s", option->help);
	text = option->choices(command);
	rest = line = text;
	while (next_list_item(&rest, &word, &length)) {
		if (word > line && word + length + !!rest > line + CHOICES_WIDTH) {
			line += word - line;
			line[-1] = '\n';
		}
	}
	return text;
}

static void print_option(const struct command *command, const struct command_option *option)
{
	char *title = help_option_title(option), *text = help_option_text(command, option);
	int column = printf("  %s%s", option->letter ? "" : "    ", title);

	if (column + 2 > HELP_COLUMN) {
		putchar('\n');
		column = 0;
	}
	for (char *rest = text; rest; column = 0)
		printf("%*s%s\n", HELP_COLUMN - column, "", strsep(&rest, "\n"));
	free(text);
	free(title);
}

void help_print(const struct command *command)
{
	char *usage = help_usage(command), *description = help_description(command);
	struct command_option options[MAX_OPTIONS];
	size_t nr_options = arguments_list_options(command, options);

	printf("kontend %s: %s\n\nUsage: %s\n\n", command->name, command->summary, usage);
	if (*description)
		printf("%s\n", description);
	printf("Options:\n");
	for (size_t i = 0; i < nr_options; i++)
		print_option(command, &options[i]);
	free(description);
	free(usage);
}
