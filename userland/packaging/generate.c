// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Prints the subcommands' man pages, their reference in the manual, and the completions' tables.
 * It is linked with the command's own objects, so it reads the tables that --help does. It is not
 * installed.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/arguments.h"
#include "cli/help.h"
#include "packaging/reference.h"
#include "util/list.h"

static void print_roff(const char *text)
{
	fputs("\\&", stdout);
	for (; *text; text++) {
		if (*text == '\\')
			fputs("\\e", stdout);
		else if (*text == '-')
			fputs("\\-", stdout);
		else if (*text == '\'')
			fputs("\\(aq", stdout);
		else
			putchar(*text);
	}
}

/* Frees @text. Indented lines are examples and tables, and are not filled. */
static void print_roff_lines(char *text)
{
	bool verbatim = false, new_paragraph = false;

	for (char *rest = text; rest;) {
		const char *line = strsep(&rest, "\n");

		if (verbatim != (*line == ' ')) {
			verbatim = !verbatim;
			puts(verbatim ? ".EX" : ".EE");
		}
		if (*line && new_paragraph)
			puts(".PP");
		new_paragraph = !*line;
		if (*line) {
			print_roff(line);
			putchar('\n');
		}
	}
	if (verbatim)
		puts(".EE");
	free(text);
}

static void print_man_page(const struct command *command)
{
	struct command_option options[MAX_OPTIONS];
	size_t nr_options = arguments_list_options(command, options);

	fputs(".TH KONTEND-", stdout);
	for (const char *letter = command->name; *letter; letter++)
		putchar(toupper(*letter));
	puts(" 1 \"\" \"kontend " KONTEND_VERSION "\"");
	printf(".SH NAME\nkontend\\-%s \\- %s\n", command->name, command->summary);
	puts(".SH SYNOPSIS");
	print_roff_lines(help_usage(command));
	puts(".SH DESCRIPTION");
	print_roff_lines(help_description(command));
	puts(".SH OPTIONS");
	for (size_t i = 0; i < nr_options; i++) {
		char *title = help_option_title(&options[i]);

		fputs(".TP\n\\fB", stdout);
		print_roff(title);
		puts("\\fP");
		free(title);
		print_roff_lines(help_option_text(command, &options[i]));
	}
	puts(".SH \"SEE ALSO\"\n.BR kontend (1)");
}

/* Print a space, and the first line of @text as one word of the shell. */
static void print_quoted(const char *text)
{
	fputs(" '", stdout);
	for (; *text && *text != '\n'; text++) {
		if (*text == '\'')
			fputs("'\\''", stdout);
		else
			putchar(*text);
	}
	putchar('\'');
}

/* The option's choices as one word of the shell, with spaces between them. */
static void print_choices(const struct command *command, const struct command_option *option)
{
	char *choices = option->choices ? option->choices(command) : NULL;
	const char *rest = choices, *word;
	size_t length;

	fputs(" '", stdout);
	while (next_list_item(&rest, &word, &length))
		printf("%.*s%s", (int)length, word, rest ? " " : "");
	putchar('\'');
	free(choices);
}

static void print_options(const struct command *command)
{
	struct command_option options[MAX_OPTIONS];
	size_t nr_options = arguments_list_options(command, options);

	printf("\t%s) kontend_options=(\n", command->name);
	for (size_t i = 0; i < nr_options; i++) {
		const struct command_option *option = &options[i];
		char letter[] = { '-', option->letter, '\0' };
		char *text = help_option_text(command, option);

		printf("\t\t--%s", option->name);
		print_quoted(option->letter ? letter : "");
		print_quoted(option->argument ?: "");
		print_quoted(text);
		print_choices(command, option);
		putchar('\n');
		free(text);
	}
	puts("\t) ;;");
}

/* One function, which Bash and zsh both read. */
static void print_shell_tables(void)
{
	puts("# Sets three arrays. Each subcommand and each key is its name and its help. Each option of\n"
	     "# the subcommand $1 is its name, letter, argument, help and choices.\n"
	     "_kontend_tables() {\n\tkontend_subcommands=(");
	for_each_command(command) {
		printf("\t\t%s", (*command)->name);
		print_quoted((*command)->summary);
		putchar('\n');
	}
	puts("\t)\n\tkontend_keys=(");
	for (enum key key = 0; key < NR_KEYS; key++) {
		printf("\t\t%s", key_name(key));
		print_quoted(key_table[key].help);
		putchar('\n');
	}
	puts("\t)\n\tcase $1 in");
	for_each_command(command)
		print_options(*command);
	puts("\tesac\n}");
}

static bool write_man_pages(void)
{
	for_each_command(command) {
		char path[64];

		snprintf(path, sizeof(path), "kontend-%s.1", (*command)->name);
		if (!freopen(path, "w", stdout))
			return false;
		print_man_page(*command);
		if (fflush(stdout))
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	bool written;

	if (argc == 2 && !strcmp(argv[1], "man")) {
		written = write_man_pages();
	} else if (argc == 2 && !strcmp(argv[1], "shell")) {
		print_shell_tables();
		written = !fflush(stdout) && !ferror(stdout);
	} else if (argc == 2 && !strcmp(argv[1], "manual")) {
		print_reference();
		written = !fflush(stdout) && !ferror(stdout);
	} else {
		fputs("usage: generate man      write the man pages into the current directory\n"
		      "       generate manual   print Documentation/subcommands.rst\n"
		      "       generate shell    print the completions' tables\n",
		      stderr);
		return EXIT_USAGE;
	}
	if (!written)
		perror("generate");
	return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
