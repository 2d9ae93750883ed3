/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records of a capture file, which are untrusted, as dictionary entries and a stream. */
#ifndef FILE_DECODER_H
#define FILE_DECODER_H

#include "capture/stream.h"
#include "file/entry_store.h"

/* Start with all zero but @capture. */
struct decoder {
	struct capture *capture;
	uint32_t node; /* if set, it stands for every node that the records name */
	const char *fault; /* what was wrong, after -EBADMSG */
	bool in_period;
	bool at_period_end; /* the last record ended a period */
	bool ended;
	/* private: */
	struct entry_store stores[CAPTURE_NR_KINDS];
};

/* @records are aligned to 8 bytes. Returns 0, -EBADMSG, or the sink's error. */
int decoder_run(struct decoder *decoder, const uint8_t *records, size_t size,
		struct capture_sink *sink);
/* The dictionary has been collected. Entries are added to it again as they are needed. */
void decoder_forget_ids(struct decoder *decoder);

void decoder_clear(struct decoder *decoder);

#endif
