// SPDX-License-Identifier: GPL-2.0-or-later
#include "packaging/reference.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/lock_types.h"
#include "cli/help.h"

#define PAGE_COLUMNS 100

static void print_heading(const char *title, char line)
{
	printf("\n%s\n", title);
	for (; *title; title++)
		putchar(line);
	putchar('\n');
}

/* The body of a definition. */
static void print_indented(const char *text)
{
	fputs("    ", stdout);
	for (; *text; text++) {
		if (strchr("\\*`_|", *text))
			putchar('\\');
		putchar(*text);
		if (*text == '\n')
			fputs("    ", stdout);
	}
	putchar('\n');
}

/* Add a literal to the body of a definition, which is empty while *@column is 0. */
static void print_item(int *column, const char *prefix, const char *name)
{
	if (*column + strlen(prefix) + strlen(name) + strlen(", ````,") > PAGE_COLUMNS) {
		puts(",");
		*column = 0;
	}
	*column += printf("%s``%s%s``", *column ? ", " : "    ", prefix, name);
}

static void print_option(const struct command *command, const struct command_option *option)
{
	char *title = help_option_title(option), *text = help_option_text(command, option);

	printf("``%s``\n", title);
	print_indented(text);
	free(text);
	free(title);
}

static void print_own_options(const struct command *command, const struct command_option *option)
{
	for (; option && option->name; option++)
		print_option(command, option);
}

static void print_command(const struct command *command)
{
	char *usage = help_usage(command);
	int column = 0;

	print_heading(command->name, '-');
	printf("\n%c%s::\n\n    %s\n", toupper(*command->summary), command->summary + 1, usage);
	free(usage);
	if (command->options || command->common_options || command->shared)
		putchar('\n');
	print_own_options(command, command->options);
	print_own_options(command, command->common_options);
	for (const struct shared_option *shared = shared_options; shared->name; shared++) {
		if (!(command->shared & shared->bit))
			continue;
		if (!column)
			puts("Shared options");
		print_item(&column, "--", shared->name);
	}
	if (column)
		putchar('\n');
}

static void print_shared_options(void)
{
	static const struct command takes_every_key;

	print_heading("Shared options", '=');
	putchar('\n');
	for (const struct shared_option *shared = shared_options; shared->name; shared++) {
		const struct command_option option = shared_option_entry(shared);

		print_option(&takes_every_key, &option);
	}
}

static void print_keys(void)
{
	puts("\n.. _keys:");
	print_heading("Keys", '=');
	putchar('\n');
	for (enum key key = 0; key < NR_KEYS; key++) {
		printf("``%s``", key_name(key));
		if (key_table[key].alias)
			printf(", ``%s``", key_table[key].alias);
		putchar('\n');
		print_indented(key_table[key].help);
	}
}

static void print_types(const char *title, uint32_t types)
{
	int column = 0;

	puts(title);
	for_each_lock_type(type, types)
		print_item(&column, "", lock_type_name(type));
	putchar('\n');
}

void print_reference(void)
{
	/* The tag is split, so that licence scanners do not take it for this file's. */
	printf(".. %s-License-Identifier: GPL-2.0-only\n", "SPDX");
	puts(".. \"make reference\" writes this page from the command's tables.\n\n"
	     "=======================\nSubcommands and options\n=======================\n\n"
	     "Every subcommand takes ``--help``, which also has a description and examples.\n"
	     ":doc:`commands` explains values, filters and exit statuses.");
	print_heading("Subcommands", '=');
	for_each_command(command)
		print_command(*command);
	print_shared_options();
	print_keys();
	puts("\n.. _lock-types:");
	print_heading("Lock types", '=');
	putchar('\n');
	print_types("The kernel's traced locks", KONTEND_TRACED_TYPES);
	print_types("Its other locks", KONTEND_KERNEL_TYPES & ~KONTEND_TRACED_TYPES);
	print_types("Applications' locks", KONTEND_APPLICATION_TYPES & ~SLEEP_TYPE);
	print_types("Sleep on no lock, which must be asked for", SLEEP_TYPE);
}
