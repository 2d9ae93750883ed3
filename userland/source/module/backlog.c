// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/backlog.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

void backlog_reserve(struct backlog *backlog, size_t bytes)
{
	if (backlog->capacity >= bytes)
		return;
	backlog->bytes = xreallocarray(backlog->bytes, bytes, 1);
	backlog->capacity = bytes;
}

void backlog_add(struct backlog *backlog, const struct kontend_record *record)
{
	backlog->bytes = xgrow(backlog->bytes, &backlog->capacity, backlog->used + record->size, 1);
	memcpy(backlog->bytes + backlog->used, record, record->size);
	backlog->used += record->size;
}

/* The library never passes on padding, so that can mark the end. */
void backlog_end_batch(struct backlog *backlog)
{
	const struct kontend_record end = { .type = KONTEND_RECORD_PAD, .size = sizeof(end) };

	backlog_add(backlog, &end);
}

const struct kontend_record *backlog_next(struct backlog *backlog)
{
	const struct kontend_record *record;

	if (backlog->taken == backlog->used)
		return NULL;
	record = (const void *)(backlog->bytes + backlog->taken);
	backlog->taken += record->size;
	if (record->type != KONTEND_RECORD_PAD)
		return record;
	if (backlog->taken == backlog->used)
		backlog_clear(backlog);
	return NULL;
}

int backlog_replay(struct backlog *backlog, kontend_record_fn callback, void *data)
{
	const struct kontend_record *record;
	int result = 0;

	while ((record = backlog_next(backlog)))
		result = result ?: callback(record, data);
	return result;
}

void backlog_clear(struct backlog *backlog)
{
	free(backlog->bytes);
	*backlog = (struct backlog){ 0 };
}
