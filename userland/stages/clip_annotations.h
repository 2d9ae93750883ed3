/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Applies a time range to annotations and samples. An interval is kept whole if the range touches
 * it. A sampled value holds until the next, so each counter gets a sample at either bound.
 */
#ifndef STAGES_CLIP_ANNOTATIONS_H
#define STAGES_CLIP_ANNOTATIONS_H

#include "capture/stream.h"
#include "util/intern.h"

struct clip_annotations {
	struct capture_sink sink;
	/* private: */
	const struct capture *capture;
	int64_t since_ns;
	int64_t until_ns;
	struct intern latest; /* struct capture_sample, by counter and subject */
};

/* The bounds are on the wall clock, and @until_ns is outside the range. */
void clip_annotations_init(struct clip_annotations *clip, const struct capture *capture,
			   int64_t since_ns, int64_t until_ns, struct capture_sink *next);
void clip_annotations_clear(struct clip_annotations *clip);

#endif
