// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/protobuf.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/varint.h"

#define WIRE_VARINT 0
#define WIRE_BYTES 2

static void append(struct protobuf *message, const void *bytes, size_t size)
{
	if (!size)
		return;
	message->bytes = xgrow(message->bytes, &message->capacity, message->size + size, 1);
	memcpy(message->bytes + message->size, bytes, size);
	message->size += size;
}

void protobuf_varint(struct protobuf *message, uint64_t value)
{
	uint8_t bytes[VARINT_MAX_BYTES];
	size_t size = varint_write(bytes, value) - bytes;

	append(message, bytes, size);
}

void protobuf_uint(struct protobuf *message, unsigned int field, uint64_t value)
{
	protobuf_varint(message, field << 3 | WIRE_VARINT);
	protobuf_varint(message, value);
}

void protobuf_bytes(struct protobuf *message, unsigned int field, const void *bytes, size_t size)
{
	protobuf_varint(message, field << 3 | WIRE_BYTES);
	protobuf_varint(message, size);
	append(message, bytes, size);
}

void protobuf_move(struct protobuf *message, unsigned int field, struct protobuf *inner)
{
	protobuf_bytes(message, field, inner->bytes, inner->size);
	protobuf_clear(inner);
}

void protobuf_clear(struct protobuf *message)
{
	free(message->bytes);
	*message = (struct protobuf){ 0 };
}
