// SPDX-License-Identifier: GPL-2.0-only
#include "fuzz/fuzz.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/arguments.h"

#define MAX_WORDS 32
#define WINDOW_BYTES 16

static int file = -1;
char fuzz_file_path[32];

void fuzz_forbidden(void)
{
	abort();
}

void *fuzz_nothing(void)
{
	return NULL;
}

void fuzz_mutate_in_place(uint8_t *data, size_t size, unsigned int *seed)
{
	size_t reach = 64UL << rand_r(seed) % 11, offset;

	if (size < WINDOW_BYTES)
		return;
	offset = rand_r(seed) % MIN(reach, size - WINDOW_BYTES + 1) & ~7UL;
	LLVMFuzzerMutate(data + offset, WINDOW_BYTES, WINDOW_BYTES);
}

void fuzz_file_clear(void)
{
	if (file < 0) {
		file = memfd_create("input", MFD_CLOEXEC);
		snprintf(fuzz_file_path, sizeof(fuzz_file_path), "/proc/self/fd/%d", file);
	}
	if (ftruncate(file, 0) || lseek(file, 0, SEEK_SET))
		abort();
}

void fuzz_file_write(const void *data, size_t size)
{
	if (write(file, data, size) != (ssize_t)size)
		abort();
}

/* Only an index of 0 makes it forget a half-parsed word, and it sets that to 1. */
void fuzz_reset_getopt(void)
{
	optind = 0;
	getopt_long(1, (char *[]){ "kontend", NULL }, "-:", NULL, NULL);
}

int fuzz_run(const char *line)
{
	char *words[MAX_WORDS] = { NULL }, text[256], *rest = text;
	const struct command *const *command = commands;
	struct options options;
	int count = 0;

	snprintf(text, sizeof(text), "%s", line);
	do {
		char *word = strsep(&rest, " ");

		words[count++] = strcmp(word, "FILE") ? word : fuzz_file_path;
	} while (rest);

	while (strcmp((*command)->name, words[0]) != 0)
		command++;
	fuzz_reset_getopt();
	if (arguments_parse(&options, *command, count, words))
		abort();
	return command_run(*command, &options);
}
