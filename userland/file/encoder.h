/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sink that turns a stream into the records of a capture file. It writes each dictionary entry
 * before the first record that refers to it. file/decoder.h does the reverse.
 */
#ifndef FILE_ENCODER_H
#define FILE_ENCODER_H

#include "capture/remap_ids.h"
#include "file/wait_codec.h"
#include "layout/capture_writer.h"

/* Embed this in the records' consumer. */
struct encoder {
	struct capture_sink sink;
	/* private: */
	int (*put)(struct encoder *encoder, const struct record_parts *parts);
	int error; /* the first from @put */
	struct id_map map;
	uint32_t nr_entries[CAPTURE_NR_KINDS];

	/* Waits on their way into one record. */
	struct wait_codec codec;
	uint16_t nr_waits;
	size_t batch_used;
	uint8_t batch[32U << 10];
};

/* Items will have the ids of @capture. @put takes each record, and may return a negative errno. */
void encoder_init(struct encoder *encoder, const struct capture *capture,
		  int (*put)(struct encoder *encoder, const struct record_parts *parts));
void encoder_destroy(struct encoder *encoder);

/* Put a record with no body, after all that came before it. */
int encoder_put_empty(struct encoder *encoder, enum file_record_type type);
/* Put what is held back. Later records refer to no earlier entry, so they can be decoded alone. */
int encoder_restart(struct encoder *encoder);

/* From now on @node stands for every node, unless an earlier call has chosen one. */
void encoder_fix_node(struct encoder *encoder, uint32_t node);

static inline bool encoder_has_fixed_node(const struct encoder *encoder)
{
	return encoder->map.node;
}

#endif
