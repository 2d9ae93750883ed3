// SPDX-License-Identifier: GPL-2.0-only
/*
 * An application's memory, and the same as a ring file. Whatever it holds, a capture that is
 * recorded from it must be sound, since that capture also has everybody else's waits.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "file/writer.h"
#include "fuzz/fuzz.h"
#include "layout/ring_file.h"
#include "source/session.h"
#include "util/alloc.h"

static int read_memory(struct capture *capture, const void *memory, size_t bytes,
		       struct capture_sink *sink)
{
	const struct request request = {
		.origin = FROM_MEMORY,
		.wants = WANT_RECORDING | WANT_TIMERS | WANT_WAITERS,
		.memory = memory,
		.memory_bytes = bytes,
	};

	return session_read_once(capture, &request, sink);
}

static const char *const ring_file_lines[] = { "dump FILE --last 20", "timers FILE --json" };
static const char *const capture_lines[] = {
	"export FILE -f json --by interval,lock,stack,holder",
	"export FILE -f chrome",
};

/* Mostly inside the header or one block. Now and then the file is cut short. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
	size_t start = 0, next, blocks = 1;
	struct app_header header;
	struct app_block block;

	if (size < sizeof(header))
		return LLVMFuzzerMutate(data, size, max_size);
	if (rand_r(&seed) % 200 == 0)
		return rand_r(&seed) % size;
	memcpy(&header, data, sizeof(header));
	for (next = header.first_block; next <= size - sizeof(block); next += block.bytes) {
		if (rand_r(&seed) % ++blocks == 0)
			start = next;
		memcpy(&block, data + next, sizeof(block));
		if (block.bytes < sizeof(block) || block.bytes > size)
			break;
	}
	fuzz_mutate_in_place(data + start, size - start, &seed);
	return size;
}

/* False if the memory was refused. */
static bool record(const uint8_t *memory, size_t size)
{
	struct capture *capture = capture_new();
	struct writer *writer;
	FILE *file;
	int err;

	fuzz_file_clear();
	file = fopen(fuzz_file_path, "we");
	writer = writer_new(capture, file, CAPTURE_HAS_EVENTS, 0);
	err = read_memory(capture, memory, size, writer_sink(writer)) ?: writer_finish(writer);
	writer_free(writer);
	fclose(file);
	capture_free(capture);
	return !err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* A byte that no reader looks at. */
	size_t selector = offsetof(struct app_header, reserved);
	unsigned int choice = size > selector ? data[selector] : 0;

	if (choice % 2) {
		fuzz_file_clear();
		fuzz_file_write(data, size);
		fuzz_run(ring_file_lines[choice / 2 % ARRAY_SIZE(ring_file_lines)]);
	} else if (record(data, size) &&
		   fuzz_run(capture_lines[choice / 2 % ARRAY_SIZE(capture_lines)])) {
		abort();
	}
	return 0;
}
