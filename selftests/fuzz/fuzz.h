/* SPDX-License-Identifier: GPL-2.0-only */
/* What libFuzzer calls, and what the targets share. */
#ifndef SELFTESTS_FUZZ_H
#define SELFTESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Change a few bytes, likelier near the start, and move none: for memory that is full of offsets. */
void fuzz_mutate_in_place(uint8_t *data, size_t size, unsigned int *seed);

/* The file that fuzz_run() lines call FILE. Writing adds to its end. */
extern char fuzz_file_path[32];
void fuzz_file_clear(void);
void fuzz_file_write(const void *data, size_t size);

/* Before each arguments_parse(). */
void fuzz_reset_getopt(void);
/* Run a subcommand, and return its exit status. @line has single spaces between its words. */
int fuzz_run(const char *line);

/* The linker puts these in place of what no input may reach: see the Makefile. */
void fuzz_forbidden(void);
void *fuzz_nothing(void);

#endif
