// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "capture/lock_types.h"
#include "util/message.h"
#include "util/spaces.h"

#define HELP_LETTER 'h'
/* What getopt_long() returns for an operand, and for the first long option. */
#define OPERAND 1
#define FIRST_LONG 256

#define NO_PROCESS_HINT "if pidof or pgrep was to give the ids, it found no process"

struct entry {
	struct command_option option;
	const struct shared_option *shared; /* NULL for the subcommand's own */
};

/* The options that one subcommand takes, also in getopt_long()'s terms. */
struct grammar {
	struct entry entries[MAX_OPTIONS];
	size_t nr_entries;
	struct option names[MAX_OPTIONS + 1];
	char letters[2 * MAX_OPTIONS + 3];
};

static void add_entry(struct grammar *grammar, const struct command_option *option,
		      const struct shared_option *shared)
{
	char *letters = strchr(grammar->letters, '\0');
	size_t index = grammar->nr_entries++;

	grammar->entries[index] = (struct entry){ *option, shared };
	grammar->names[index] = (struct option){
		.name = option->name,
		.has_arg = option->argument ? required_argument : no_argument,
		.val = FIRST_LONG + index,
	};
	if (option->letter)
		sprintf(letters, "%c%s", option->letter, option->argument ? ":" : "");
}

static void build_grammar(struct grammar *grammar, const struct command *command)
{
	static const struct command_option help = { .name = "help",
						    .letter = HELP_LETTER,
						    .help = "show this help" };

	/* Return operands in their turn, and a missing value as ':'. */
	*grammar = (struct grammar){ .letters = "-:" };
	for (const struct command_option *own = command->options; own && own->name; own++)
		add_entry(grammar, own, NULL);
	for (const struct command_option *own = command->common_options; own && own->name; own++)
		add_entry(grammar, own, NULL);
	for (const struct shared_option *shared = shared_options; shared->name; shared++) {
		const struct command_option option = shared_option_entry(shared);

		if (command->shared & shared->bit)
			add_entry(grammar, &option, shared);
	}
	add_entry(grammar, &help, NULL);
}

static const struct entry *find_entry(const struct grammar *grammar, int code)
{
	for (size_t i = 0; code && i < grammar->nr_entries; i++)
		if (code == grammar->entries[i].option.letter || code == grammar->names[i].val)
			return &grammar->entries[i];
	return NULL;
}

/* An abbreviation would stop working, or change its meaning, when an option is added. */
static bool is_spelled_out(const char *word, const struct entry *entry)
{
	return strcspn(word, "=") == strlen("--") + strlen(entry->option.name);
}

static bool takes_ids(const struct entry *entry)
{
	const char *argument = entry && entry->option.argument ? entry->option.argument : "";

	return !strcmp(argument, "PID,...") || !strcmp(argument, "TID,...");
}

/* @entry is that of the option that lacks its value, if that is the fault. */
static int refuse_option(const struct command *command, const struct entry *entry, const char *word,
			 int code)
{
	const char *name = command->name;
	char letter[] = { '-', (char)optopt, '\0' };
	bool is_long = !strncmp(word, "--", 2);
	int length = is_long ? (int)strcspn(word, "=") : 2;

	if (!is_long)
		word = letter;
	if (code == ':' && takes_ids(entry))
		message("%.*s needs a value; " NO_PROCESS_HINT, length, word);
	else if (code == ':')
		message("%.*s needs a value; see 'kontend %s --help'", length, word, name);
	else if (code == '?' && optopt >= FIRST_LONG)
		message("%.*s takes no value; see 'kontend %s --help'", length, word, name);
	else
		message("%s has no option %.*s; see 'kontend %s --help'", name, length, word, name);
	return -EINVAL;
}

static bool is_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && !S_ISDIR(status.st_mode);
}

static int apply(struct options *options, const struct entry *entry, int code, const char *value)
{
	const struct command_option *option = &entry->option;
	char spelling[64];

	if (code >= FIRST_LONG)
		snprintf(spelling, sizeof(spelling), "--%s", option->name);
	else
		snprintf(spelling, sizeof(spelling), "-%c", option->letter);
	/* An empty value is often an unset shell variable, and must not mean "no filter". */
	if (option->argument && !*skip_spaces(value)) {
		message("%s has an empty value; give it %s, or leave it out%s", spelling,
			option->argument, takes_ids(entry) ? "; " NO_PROCESS_HINT : "");
		return -EINVAL;
	}
	/* Without quotes, an empty list leaves the next word in its place. */
	if (takes_ids(entry) && !isdigit((unsigned char)*value) &&
	    (*value == '-' ? !isdigit((unsigned char)value[1]) : is_file(value))) {
		message("%s needs a value before '%s'; " NO_PROCESS_HINT, spelling, value);
		return -EINVAL;
	}
	if (option->flag) {
		*option->flag = true;
		return 0;
	}
	if (!entry->shared)
		return option->parse(option->argument ? value : NULL) ? 0 : -EINVAL;
	if (entry->shared->parse && entry->shared->parse(options, spelling, value))
		return -EINVAL;
	options->given |= entry->shared->bit;
	return 0;
}

/*
 * The shell splits an unquoted $(pidof NAME) or $(date) into words. Take those at argv[optind]
 * that go on with the list of ids of @entry, or explain a time that they seem to go on with.
 */
static int take_split_value(struct options *options, const struct command *command,
			    const struct entry *entry, int code, int argc, char **argv)
{
	for (; optind < argc && *argv[optind] != '-'; optind++) {
		const char *word = argv[optind];

		if (command->operands && is_file(word))
			break;
		if (entry->shared && (entry->shared->bit & OPTIONS_TIME_RANGE) &&
		    !strchr(word, '/') && !strstr(word, ".kontend")) {
			message("there is no file '%s'; if it is part of the time after --%s, put all of that in quotes",
				word, entry->option.name);
			return -EINVAL;
		}
		if (!takes_ids(entry) || !*word || word[strspn(word, "0123456789")])
			break;
		if (apply(options, entry, code, word))
			return -EINVAL;
	}
	return 0;
}

static int check(const struct options *options, const struct command *command)
{
	if (options->nr_operands && !command->operands && (command->shared & OPTION_COMMAND))
		message("unexpected '%s'; to run a command, put -- before it",
			options->operands[0]);
	else if (options->nr_operands && !command->operands)
		message("unexpected '%s'; see 'kontend %s --help'", options->operands[0],
			command->name);
	else if (options->command && !options->command[0])
		message("no command follows --; name one, or leave the -- out");
	else if ((options->given & OPTION_JSON) && (options->given & OPTION_CSV))
		message("--json and --csv exclude each other; choose one");
	else if (command->refusal && query_has_key(&options->query, command->refused_key))
		message("%s", command->refusal);
	else if (query_check_keys(&options->query, command->refused_keys))
		return 0;
	return -EINVAL;
}

int arguments_parse(struct options *options, const struct command *command, int argc, char **argv)
{
	struct grammar grammar;
	int word = optind;

	build_grammar(&grammar, command);
	/* Operands are gathered in the part of @argv that has been parsed. */
	*options = (struct options){ .query = QUERY_DEFAULT, .operands = argv + 1 };
	for (;; word = optind) {
		int code = getopt_long(argc, argv, grammar.letters, grammar.names, NULL);
		const struct entry *entry = find_entry(&grammar, code);

		if (code == -1)
			break;
		if (code == OPERAND)
			options->operands[options->nr_operands++] = optarg;
		else if (!entry || (code >= FIRST_LONG && !is_spelled_out(argv[word], entry)))
			return refuse_option(command, find_entry(&grammar, optopt), argv[word],
					     code);
		else if (entry->option.letter == HELP_LETTER)
			return 1;
		else if (apply(options, entry, code, optarg) ||
			 take_split_value(options, command, entry, code, argc, argv))
			return -EINVAL;
	}

	/* If there is a word left where the options ended, it is "--". */
	if (word < argc && (command->shared & OPTION_COMMAND)) {
		options->given |= OPTION_COMMAND;
		options->command = argv + optind;
	} else {
		while (optind < argc)
			options->operands[options->nr_operands++] = argv[optind++];
	}
	if (options->filter.type_mask == SLEEP_TYPE && !(options->given & OPTION_BY))
		query_rank_sleeps(&options->query);
	if (options->given & OPTION_INFER_HOLDERS)
		query_add_key(&options->query, KEY_HOLDER);
	return check(options, command);
}

size_t arguments_list_options(const struct command *command,
			      struct command_option options[MAX_OPTIONS])
{
	struct grammar grammar;

	build_grammar(&grammar, command);
	for (size_t i = 0; i < grammar.nr_entries; i++)
		options[i] = grammar.entries[i].option;
	return grammar.nr_entries;
}
