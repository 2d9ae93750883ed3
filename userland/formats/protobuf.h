/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A write-only encoder of one Protocol Buffers message. An all-zero one is empty. */
#ifndef FORMATS_PROTOBUF_H
#define FORMATS_PROTOBUF_H

#include <stddef.h>
#include <stdint.h>

struct protobuf {
	unsigned char *bytes;
	size_t size;
	size_t capacity;
};

/* A number with no tag: an element of a packed list, which protobuf_move() then adds. */
void protobuf_varint(struct protobuf *message, uint64_t value);
void protobuf_uint(struct protobuf *message, unsigned int field, uint64_t value);
void protobuf_bytes(struct protobuf *message, unsigned int field, const void *bytes, size_t size);
/* Add @inner as a field, and clear it. */
void protobuf_move(struct protobuf *message, unsigned int field, struct protobuf *inner);
void protobuf_clear(struct protobuf *message);

#endif
