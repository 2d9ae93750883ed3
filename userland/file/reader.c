// SPDX-License-Identifier: GPL-2.0-or-later
#include "file/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "file/decoder.h"
#include "layout/capture_file.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/units.h"

/* No whole chunk ends in this many zeros. Fewer count too, if they fill the last sector. */
#define MIN_ZEROED_BYTES 8
#define SECTOR_BYTES 512

struct reader {
	struct reader_info info;
	struct decoder decoder;
	int fd;
	off_t base; /* where the capture starts in a regular file */
	uint64_t offset; /* of the next chunk */
	uint64_t read_bytes;
	uint64_t trailing_zeros; /* among those */
	uint32_t nr_chunks;
	int64_t read_wall_ns; /* the end of the last whole period */
	/* Only while reading, since many files may be open. */
	ZSTD_DCtx *zstd;
	uint8_t *stored;
	uint8_t *raw;
};

static void count_read(struct reader *reader, const uint8_t *bytes, size_t size)
{
	size_t zeros = 0;

	while (zeros < size && !bytes[size - 1 - zeros])
		zeros++;
	reader->trailing_zeros = zeros + (zeros == size ? reader->trailing_zeros : 0);
	reader->read_bytes += size;
}

/* Returns fewer than @size bytes only at the end; or a negative errno, after a message. */
static long read_bytes(struct reader *reader, void *buffer, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = read(reader->fd, (char *)buffer + done, size - done);
		int error = errno;

		if (got < 0 && error == EINTR)
			continue;
		if (got < 0) {
			message("cannot read %s: %s", reader->info.name, strerror(error));
			return -EIO;
		}
		if (!got)
			break;
		done += got;
	}
	count_read(reader, buffer, done);
	return done;
}

static const char *foreign_hint(const char *start)
{
	static const struct {
		const char *magic;
		const char *hint;
	} kinds[] = {
		{ "\x89KONRING", "it is a ring file, which must be read alone" },
		{ "PERFILE2", "it is perf's, so read it with 'perf lock contention -i'" },
		{ "\x1f\x8b", "it is a pprof profile or other gzip data; unpack a capture first" },
		{ "\x28\xb5\x2f\xfd", "it is compressed with zstd; unpack it first" },
		{ "{", "it looks like JSON, and exports cannot be read back" },
		{ "--- cont", "it is contention text, and exports cannot be read back" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strncmp(start, kinds[i].magic, strlen(kinds[i].magic)))
			return kinds[i].hint;
	}
	return "make one with 'kontend record -o FILE'";
}

static bool read_header(struct reader *reader)
{
	const char *name = reader->info.name;
	struct capture *capture = reader->decoder.capture;
	struct file_header header = { 0 };
	long got = read_bytes(reader, &header, sizeof(header));
	size_t size = got;

	if (got < 0)
		return false;
	if (!size) {
		message("%s is empty; make a capture with 'kontend record -o FILE'", name);
	} else if (reader->trailing_zeros == size) {
		message("%s is not a kontend capture: it starts with zeros, as if it never reached the disk",
			name);
	} else if (memcmp(header.magic, FILE_MAGIC, size < 8 ? size : 8) != 0) {
		message("%s is not a kontend capture: %s", name, foreign_hint(header.magic));
	} else if (size < sizeof(header)) {
		message("%s is cut off inside its header; copy it again", name);
	} else if (header.crc != HEADER_CRC(&header) || !header.version ||
		   (uint64_t)header.start_wall_ns >= FILE_MAX_WALL_NS) {
		message("%s is damaged in its header; copy it again", name);
	} else if (header.version > FILE_VERSION) {
		message("%s has format version %u, and this kontend reads up to %u; use a newer one",
			name, header.version, FILE_VERSION);
	} else {
		reader->info.flags = header.flags;
		reader->info.start_wall_ns = header.start_wall_ns;
		reader->read_wall_ns = header.start_wall_ns;
		if (!capture->start_wall_ns || header.start_wall_ns < capture->start_wall_ns)
			capture->start_wall_ns = header.start_wall_ns;
		reader->offset = sizeof(header);
		return true;
	}
	return false;
}

static bool open_file(struct reader *reader, const char *path)
{
	bool standard_input = !strcmp(path, "-");
	struct stat status;

	reader->info.name = standard_input ? "standard input" : path;
	reader->fd = standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
				      open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (reader->fd < 0 || fstat(reader->fd, &status)) {
		int error = errno;

		message("cannot open %s: %s%s", reader->info.name, strerror(error),
			error == EACCES ?
				"; a capture is private to whoever recorded it, so use sudo or chown" :
			error == EMFILE ? "; raise the limit with 'ulimit -n'" :
					  "");
		return false;
	}
	if (isatty(reader->fd)) {
		message("%s is a terminal; name a capture file, or pipe one in", reader->info.name);
		return false;
	}
	if (S_ISREG(status.st_mode)) {
		reader->base = lseek(reader->fd, 0, SEEK_CUR);
		reader->info.bytes = status.st_size - reader->base;
	}
	return true;
}

struct reader *reader_open(struct capture *capture, const char *path)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));

	reader->decoder.capture = capture;
	if (open_file(reader, path) && read_header(reader))
		return reader;
	reader_close(reader);
	return NULL;
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	if (reader->fd >= 0)
		close(reader->fd);
	decoder_clear(&reader->decoder);
	ZSTD_freeDCtx(reader->zstd);
	free(reader->stored);
	free(reader->raw);
	free(reader);
}

const struct reader_info *reader_info(const struct reader *reader)
{
	return &reader->info;
}

static const char *chunk_header_fault(const struct chunk_header *header, uint32_t number)
{
	if (memcmp(header->magic, CHUNK_MAGIC, sizeof(header->magic)) != 0)
		return "no chunk starts where one should";
	if (header->crc != HEADER_CRC(header))
		return "a chunk's header fails its checksum";
	if (header->number != number)
		return "a chunk is missing or repeated";
	if (header->stored_bytes > CHUNK_MAX_STORED_BYTES ||
	    header->raw_bytes > CHUNK_MAX_RAW_BYTES)
		return "a chunk has an impossible size";
	if ((uint64_t)header->end_wall_ns >= FILE_MAX_WALL_NS)
		return "a chunk's time is out of range";
	return NULL;
}

int64_t reader_end_wall_ns(const struct reader *reader)
{
	uint64_t offset = sizeof(struct file_header);
	int64_t end = reader->info.start_wall_ns;
	struct chunk_header header;

	for (uint32_t number = 0; offset < reader->info.bytes; number++) {
		if (pread(reader->fd, &header, sizeof(header), reader->base + offset) !=
			    sizeof(header) ||
		    chunk_header_fault(&header, number))
			break;
		offset += sizeof(header) + header.stored_bytes;
		if (offset <= reader->info.bytes && header.end_wall_ns > end)
			end = header.end_wall_ns;
	}
	return end;
}

static long explain_fault(const struct reader *reader, const char *fault)
{
	if (reader->nr_chunks)
		message("%s is damaged after byte %" PRIu64
			": %s; copy it again, or read the good part with 'head -c %" PRIu64
			" FILE | kontend report -'",
			reader->info.name, reader->offset, fault, reader->offset);
	else
		message("%s is damaged in its first chunk: %s; copy it again", reader->info.name,
			fault);
	return -EBADMSG;
}

static long finish(struct reader *reader, struct capture_sink *sink)
{
	struct decoder *decoder = &reader->decoder;
	int64_t read_ns = reader->read_wall_ns - reader->info.start_wall_ns;

	reader->info.cut_off = !decoder->ended;
	if (!decoder->ended)
		message("warning: %s is cut off (still being written, a killed recorder, a full disk, a power loss or a partial copy); showing its first %s%s",
			reader->info.name, format_duration(read_ns > 0 ? read_ns : 0).text,
			decoder->in_period ? ", of which the last period lacks some rows" : "");
	return decoder->in_period ? sink_period_end(sink) : 0;
}

/*
 * After a power loss, a file can have its full length with zeros in place of its last data. This
 * reads on to the end of such a file.
 */
static bool rest_is_zeroed(struct reader *reader)
{
	uint64_t data_end = reader->read_bytes - reader->trailing_zeros;
	char block[SECTOR_BYTES * 8];
	long got = 1;

	if (!reader->trailing_zeros)
		return false;
	while (got > 0 && reader->read_bytes - reader->trailing_zeros == data_end)
		got = read_bytes(reader, block, sizeof(block));
	return !got && (reader->trailing_zeros >= MIN_ZEROED_BYTES ||
			roundup(data_end, SECTOR_BYTES) < reader->read_bytes);
}

static long stop_at_fault(struct reader *reader, const char *fault, struct capture_sink *sink)
{
	return rest_is_zeroed(reader) ? finish(reader, sink) : explain_fault(reader, fault);
}

static const char *unpack(struct reader *reader, const struct chunk_header *header)
{
	if (crc32(0, reader->stored, header->stored_bytes) != header->stored_crc)
		return "a chunk fails its checksum";
	if (ZSTD_decompressDCtx(reader->zstd, reader->raw, header->raw_bytes, reader->stored,
				header->stored_bytes) != header->raw_bytes)
		return "a chunk does not decompress";
	return NULL;
}

long reader_next(struct reader *reader, struct capture_sink *sink)
{
	struct chunk_header header;
	long got = read_bytes(reader, &header, sizeof(header));
	const char *fault;
	int error;

	if (got > 0 && reader->decoder.ended) {
		if (reader->trailing_zeros >= (uint64_t)got && rest_is_zeroed(reader))
			return 0;
		return explain_fault(reader,
				     "data follows its end (captures cannot be concatenated)");
	}
	if (got != sizeof(header))
		return got < 0 ? got : finish(reader, sink);
	fault = chunk_header_fault(&header, reader->nr_chunks);
	if (fault)
		return stop_at_fault(reader, fault, sink);

	if (!reader->raw) {
		reader->stored = xcalloc(1, CHUNK_MAX_STORED_BYTES);
		reader->raw = xcalloc(1, CHUNK_MAX_RAW_BYTES);
		reader->zstd = ZSTD_createDCtx();
	}
	if (!reader->zstd) {
		message("out of memory");
		return -ENOMEM;
	}
	got = read_bytes(reader, reader->stored, header.stored_bytes);
	if (got != header.stored_bytes)
		return got < 0 ? got : finish(reader, sink);
	fault = unpack(reader, &header);
	if (fault)
		return stop_at_fault(reader, fault, sink);
	error = decoder_run(&reader->decoder, reader->raw, header.raw_bytes, sink);
	if (error)
		return reader->decoder.fault ? explain_fault(reader, reader->decoder.fault) : error;

	reader->nr_chunks++;
	reader->read_wall_ns = header.end_wall_ns;
	reader->offset += sizeof(header) + got;
	return sizeof(header) + got;
}

bool reader_is_between_periods(const struct reader *reader)
{
	return reader->decoder.at_period_end;
}

void reader_forget_ids(struct reader *reader)
{
	decoder_forget_ids(&reader->decoder);
}
