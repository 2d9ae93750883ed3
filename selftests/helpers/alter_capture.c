// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copies a capture from standard input to standard output, changed but with valid
 * checksums, so that the reader's deeper checks are reached.
 *
 *	alter_capture future		as a later release might write it, with the same contents
 *	alter_capture newer		with the next format version
 *	alter_capture huge		with chunks that claim to hold 4 GiB
 *	alter_capture garble SEED	with a few bytes of its records changed
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "layout/capture_file.h"

#define GROWTH 16

static uint8_t stored[CHUNK_MAX_STORED_BYTES];
static uint64_t raw[CHUNK_MAX_RAW_BYTES / 8], grown[4 * CHUNK_MAX_RAW_BYTES / 8];

static bool has_list(uint16_t type)
{
	return type == FILE_ENTRY + CAPTURE_STRING || type == FILE_ENTRY + CAPTURE_STACK ||
	       type == FILE_ROW || type == FILE_WAITS;
}

/* Copy @size bytes of events, adding a field to each. Returns their new size. */
static size_t add_field(uint8_t *out, const uint8_t *in, size_t size, unsigned int nr_fields)
{
	size_t used = 0, fields = 0;

	for (size_t i = 0; i < size; i++) {
		out[used++] = in[i];
		if (in[i] < 0x80 && ++fields % nr_fields == 0) {
			out[used++] = 0xaa;
			out[used++] = 0x2a;
		}
	}
	return used;
}

static void grow_record(struct file_record *out, const struct file_record *in)
{
	const struct file_list *list = (const void *)(in + 1);
	size_t fixed = has_list(in->type) ? list->offset : in->size;
	struct file_waits *body = (void *)(out + 1);
	uint8_t *tail = (uint8_t *)out + fixed + GROWTH;

	memcpy(out, in, fixed);
	memset(tail - GROWTH, 0xee, GROWTH);
	memcpy(tail, (const char *)in + fixed, in->size - fixed);
	out->size += GROWTH;
	if (has_list(in->type))
		body->varints.offset += GROWTH;
	if (in->type == FILE_WAITS) {
		body->varints.bytes = add_field(tail, (const uint8_t *)in + fixed, list->bytes,
						body->nr_fields++);
		out->size = (fixed + GROWTH + body->varints.bytes + 7) & ~7;
	}
}

/* Lengthen every record, and put one of an unknown type before it. */
static size_t grow_records(size_t size)
{
	size_t used = 0;

	for (size_t at = 0; at < size;) {
		const struct file_record *in = (const void *)((const char *)raw + at);
		struct file_record *out = (void *)((char *)grown + used);

		out[0] = (struct file_record){ .type = 0x7abc, .size = 2 * sizeof(*out) };
		grow_record(&out[2], in);
		used += out[0].size + out[2].size;
		at += in->size;
	}
	if (used > sizeof(raw))
		errx(1, "the capture is too large to grow");
	memcpy(raw, grown, used);
	return used;
}

/* Small numbers, which are likely ids and sizes, and extreme ones. */
static void garble(uint8_t *bytes, size_t size)
{
	for (int changes = random() % 4; changes; changes--) {
		size_t at = random() % size;

		if (random() % 4)
			bytes[at] = random() % 2 ? random() % 32 : random();
		else
			memset(bytes + (at & ~7), random() % 2 ? 0xff : 0, random() % 8 + 1);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	struct chunk_header chunk;
	struct file_header header;

	srandom(argc > 2 ? strtoul(argv[2], NULL, 10) : 0);
	if (fread(&header, sizeof(header), 1, stdin) != 1)
		errx(1, "no capture on standard input");
	header.version += !strcmp(mode, "newer");
	header.crc = HEADER_CRC(&header);
	fwrite(&header, sizeof(header), 1, stdout);

	while (fread(&chunk, sizeof(chunk), 1, stdin) == 1) {
		if (chunk.stored_bytes > sizeof(stored) ||
		    fread(stored, chunk.stored_bytes, 1, stdin) != 1 ||
		    ZSTD_decompress(raw, sizeof(raw), stored, chunk.stored_bytes) !=
			    chunk.raw_bytes)
			errx(1, "the capture is not whole");
		if (!strcmp(mode, "future"))
			chunk.raw_bytes = grow_records(chunk.raw_bytes);
		else if (!strcmp(mode, "garble") && chunk.raw_bytes > sizeof(struct file_record))
			garble((uint8_t *)raw, chunk.raw_bytes);
		chunk.stored_bytes = ZSTD_compress(stored, sizeof(stored), raw, chunk.raw_bytes, 1);
		chunk.stored_crc = crc32(0, stored, chunk.stored_bytes);
		if (!strcmp(mode, "huge"))
			chunk.raw_bytes = UINT32_MAX;
		chunk.crc = HEADER_CRC(&chunk);
		fwrite(&chunk, sizeof(chunk), 1, stdout);
		fwrite(stored, chunk.stored_bytes, 1, stdout);
	}
	return fclose(stdout) ? 1 : 0;
}
