// SPDX-License-Identifier: GPL-2.0-or-later
#include "formats/contention.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "capture/labels.h"
#include "formats/headline.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/units.h"

/* A frame that only marks something, such as a cut, has no address, and a mapping needs one. */
#define MARK_ADDRESS 2

struct sample {
	uint64_t wait_ns;
	uint64_t count;
	uint32_t stack;
};

static int longest_first(const void *first, const void *second)
{
	const struct sample *a = first, *b = second;

	if (a->wait_ns != b->wait_ns)
		return a->wait_ns < b->wait_ns ? 1 : -1;
	return (a->stack > b->stack) - (a->stack < b->stack);
}

/* One for each stack id up to the highest in use; those not in use are all zero. */
static struct sample *sum_by_stack(const struct summary *summary, size_t *nr_samples)
{
	struct sample *samples = xgrow(NULL, nr_samples, 1, sizeof(*samples));

	for (size_t i = 0; i < summary_nr_rows(summary); i++) {
		const struct capture_row *row = summary_row(summary, i);
		uint32_t stack = capture_site(summary->capture, row->site)->stack;

		samples = xgrow(samples, nr_samples, stack + 1UL, sizeof(*samples));
		samples[stack].wait_ns += row->stats.wait_ns;
		samples[stack].count += row->stats.count;
		samples[stack].stack = stack;
	}
	qsort(samples, *nr_samples, sizeof(*samples), longest_first);
	return samples;
}

static uint64_t address_of(const struct capture *capture, uint32_t id)
{
	const struct capture_frame *frame = capture_frame(capture, id);

	return !frame->address && frame->function ? MARK_ADDRESS : frame->address;
}

static void write_sample(FILE *out, const struct capture *capture, const struct sample *sample)
{
	size_t nr_frames;
	const uint32_t *frames = capture_stack(capture, sample->stack, &nr_frames);

	fprintf(out, "%" PRIu64 " %" PRIu64 " @", sample->wait_ns, sample->count);
	for (size_t i = 0; i < nr_frames; i++)
		fprintf(out, " 0x%" PRIx64, address_of(capture, frames[i]));
	fputs(nr_frames ? "\n" : " 0x0\n", out);
}

/* To pprof, a space ends a file's name, and a slash begins it anew. */
static void write_mapping(FILE *out, const struct capture *capture, uint32_t frame)
{
	uint64_t address = address_of(capture, frame);
	char *label = frame_label(capture, frame), *name = escape_terminal(label);

	for (char *next = name; (next = strpbrk(next, " /"));)
		*next = '_';
	fprintf(out, "%" PRIx64 "-%" PRIx64 " r-xp 00000000 00:00 0 [%s]\n", address - 1, address,
		name);
	free(name);
	free(label);
}

/*
 * The format's only place for names is the memory map, and pprof calls an address that has no
 * symbol after its mapping. So each call is a mapping of its own, named after its function. The
 * brackets keep pprof from looking for a file of that name.
 */
static void write_names(FILE *out, const struct capture *capture, const struct sample *samples,
			size_t nr_samples)
{
	struct intern written = { 0 };

	fputs("--- Memory map: ---\n", out);
	for (size_t i = 0; i < nr_samples; i++) {
		size_t nr_frames;
		const uint32_t *frames = capture_stack(capture, samples[i].stack, &nr_frames);

		for (size_t j = 0; j < nr_frames; j++) {
			uint64_t address = address_of(capture, frames[j]);
			bool added;

			intern_get(&written, &address, sizeof(address), &added);
			if (added && address)
				write_mapping(out, capture, frames[j]);
		}
	}
	intern_clear(&written);
}

void contention_write(FILE *out, const struct summary *summary)
{
	size_t nr_samples = 0;
	struct sample *samples = sum_by_stack(summary, &nr_samples);
	char *remark;

	fprintf(out, "--- contention:\nsampling period = 1\ncycles/second = %llu\n", NS_PER_SECOND);
	fprintf(out, "discarded samples = %" PRIu64 "\n", summary->dropped.count);
	for (size_t i = 0; i < nr_samples; i++) {
		if (samples[i].count || samples[i].wait_ns)
			write_sample(out, summary->capture, &samples[i]);
	}
	/* The header counts the dropped waits, so their sample has only their time. */
	if (summary->dropped.count || summary->dropped.wait_ns) {
		fputs("# The delay of the discarded samples:\n", out);
		write_sample(out, summary->capture,
			     &(struct sample){ .wait_ns = summary->dropped.wait_ns });
	}
	for (size_t i = 0; (remark = summary_remark(summary, i)); i++) {
		fputs("# ", out);
		escape_print(out, remark, 0);
		fputc('\n', out);
		free(remark);
	}
	write_names(out, summary->capture, samples, nr_samples);
	free(samples);
}
