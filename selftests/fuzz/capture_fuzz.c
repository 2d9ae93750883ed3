// SPDX-License-Identifier: GPL-2.0-only
/*
 * Capture files, through each subcommand and format that reads them. The input's first byte
 * picks one. From its ninth byte on it is a whole file, or else records, which are then given
 * the checksums that no mutation would get right.
 */
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "layout/capture_file.h"
#include "file/writer.h"
#include "fuzz/fuzz.h"
#include "util/alloc.h"

#define PREFIX_BYTES 8
/* Those of make_capture. */
#define START_WALL_NS 1767322800000000000LL
#define LENGTH_NS 10000000000LL

/* A subcommand's own options outlast a run, so all of its lines give the same ones. */
static const char *const lines[] = {
	"report FILE --histogram --info --holds",
	"report FILE --histogram --info --by thread,holder,cgroup,cpu,node --infer-holders",
	"report FILE --histogram --info --by interval,stack,address --since 0.5s --until 1.5s",
	"report FILE --histogram --info --min-wait 1ms --lock *lock* -p 100 --sort p99 --holds",
	"export FILE -f json --by process,type",
	"export FILE -f csv --cgroup /kubepods --caller d*",
	"export FILE -f pprof",
	"export FILE -f folded",
	"export FILE -f contention",
	"export FILE -f chrome",
	"export FILE -f html",
	"diff FILE FILE",
	"dump FILE",
	"timers FILE",
	"report FILE FILE --histogram --info --holds --by holder-stack,address",
};

static void write_records(const uint8_t *records, size_t size, uint32_t flags)
{
	static uint8_t stored[CHUNK_MAX_STORED_BYTES];
	struct file_header file = { .version = FILE_VERSION,
				    .flags = flags,
				    .start_wall_ns = START_WALL_NS };
	struct chunk_header chunk = { .raw_bytes = size, .end_wall_ns = START_WALL_NS + LENGTH_NS };

	memcpy(file.magic, FILE_MAGIC, sizeof(file.magic));
	file.crc = HEADER_CRC(&file);
	memcpy(chunk.magic, CHUNK_MAGIC, sizeof(chunk.magic));
	chunk.stored_bytes = ZSTD_compress(stored, sizeof(stored), records, size, ZSTD_minCLevel());
	chunk.stored_crc = crc32(0, stored, chunk.stored_bytes);
	chunk.crc = HEADER_CRC(&chunk);
	fuzz_file_write(&file, sizeof(file));
	fuzz_file_write(&chunk, sizeof(chunk));
	fuzz_file_write(stored, chunk.stored_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *body = data + PREFIX_BYTES;

	if (size <= PREFIX_BYTES || size > CHUNK_MAX_RAW_BYTES)
		return 0;
	fuzz_file_clear();
	if (body[0] == (uint8_t)FILE_MAGIC[0])
		fuzz_file_write(body, size - PREFIX_BYTES);
	else
		write_records(body, size - PREFIX_BYTES, data[1] ? 0 : CAPTURE_HAS_EVENTS);
	fuzz_run(lines[data[0] % ARRAY_SIZE(lines)]);
	return 0;
}
