/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A subcommand is one file, which ends with:
 *
 *	static const struct command stat_command = { .name = "stat", ... };
 *	REGISTER_COMMAND(stat_command);
 */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/options.h"

/* Beside EXIT_SUCCESS and EXIT_FAILURE: the command line was refused. */
#define EXIT_USAGE 2

/* An option that only this subcommand has. */
struct command_option {
	const char *name; /* without the dashes */
	char letter; /* or 0 */
	const char *argument; /* its name in the help, such as "FILE"; NULL if it takes none */
	const char *help; /* lower case, no full stop, at most 52 columns; NULL lists @choices */
	/* The values that shells offer, as "a, b", which the caller frees. May be NULL. */
	char *(*choices)(const struct command *command);
	/* Keep @value (NULL if it takes none), or explain what is wrong and return false. */
	bool (*parse)(const char *value);
	bool *flag; /* in place of @parse: set when the option is given */
};

/* Entries for a table of options. */
#define PARSED_OPTION(name_, argument_, help_, parse_)                                       \
	{                                                                                    \
		.name = (name_), .argument = (argument_), .help = (help_), .parse = (parse_) \
	}
#define FLAG_OPTION(name_, help_, flag_)                          \
	{                                                         \
		.name = (name_), .help = (help_), .flag = (flag_) \
	}

/* Enough of @shared to list it beside a subcommand's own options. */
static inline struct command_option shared_option_entry(const struct shared_option *shared)
{
	return (struct command_option){
		.name = shared->name,
		.letter = shared->letter,
		.argument = shared->argument,
		.help = shared->help,
		.choices = shared->choices,
	};
}

/* The sections of "kontend --help", in order. */
enum command_group {
	COMMAND_MEASURE, /* stat, top, trace, waiters */
	COMMAND_CAPTURE, /* record, report, export, diff */
	COMMAND_MONITOR, /* enable, disable, flush, metrics, serve */
	COMMAND_MODULE, /* load, unload, status */
};

struct command {
	const char *name;
	enum command_group group;
	const char *summary; /* lower case, no full stop, at most 64 columns */
	const char *operands; /* for the usage line, such as "FILE..."; NULL refuses any */
	const char *help; /* whole lines, shown before the options */
	char *(*help_head)(void); /* allocated lines that come before @help; may be NULL */
	uint32_t shared; /* the OPTION_* bits that it takes */
	unsigned int refused_keys; /* its --by takes no key with these bits; see query_check_keys() */
	enum key refused_key;
	const char *refusal;
	const struct command_option *options; /* ends with a NULL name; may be NULL */
	const struct command_option *common_options; /* likewise: some that a few others take too */
	/* Returns the exit status. After it, standard output is flushed and checked. */
	int (*run)(struct options *options);
};

/* Call @command's run() with the filter's tally in place, and return the exit status. */
int command_run(const struct command *command, struct options *options);

#define REGISTER_COMMAND(definition)                               \
	static const struct command *const registered_##definition \
		__attribute__((used, section("kontend_commands"))) = &(definition)

/* The linker gathers the pointers that REGISTER_COMMAND() defines into this array. */
extern const struct command *const commands[] __asm__("__start_kontend_commands");
extern const struct command *const commands_end[] __asm__("__stop_kontend_commands");

#define for_each_command(entry) \
	for (const struct command *const *entry = commands; entry != commands_end; entry++)

#endif
