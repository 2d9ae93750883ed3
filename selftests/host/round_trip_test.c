// SPDX-License-Identifier: GPL-2.0-only
/*
 * Random streams of every kind of record must come back from a file as they went in. Each
 * side is spelled out with its ids resolved, since the reader's dictionary has other ids.
 * SEED in the environment chooses the first seed.
 */
#include <linux/kontend_annotation.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "file/reader.h"
#include "file/writer.h"
#include "util/alloc.h"
#include "util/memstream.h"

/* Last, so that it finds ARRAY_SIZE() defined. */
#include "kselftest_harness.h"

#define NR_SEEDS 40
#define PUT(value) put_number((uint64_t)(value))

/* The side that is being spelled out. */
static struct capture *capture;
static FILE *transcript;

static void put_number(uint64_t value)
{
	fwrite(&value, sizeof(value), 1, transcript);
}

static void put_bytes(const void *bytes, size_t size)
{
	PUT(size);
	fwrite(size ? bytes : "", 1, size, transcript);
}

/* Field by field: a letter of @layout is a u32 reference to that kind, a digit plain bytes. */
static void put_fields(const void *fields, const char *layout);

static void put_entry(enum capture_kind kind, uint32_t id)
{
	static const char *const layouts[CAPTURE_NR_KINDS] = {
		[CAPTURE_NODE] = "ss448ssss84", [CAPTURE_FRAME] = "8s4s4",  [CAPTURE_LOCK] = "8s4",
		[CAPTURE_TASK] = "44ssss",	[CAPTURE_SITE] = "nlktt44",
	};
	size_t size;
	const uint32_t *entry = capture_entry(capture, kind, id, &size);

	if (kind == CAPTURE_STRING)
		put_bytes(entry, size);
	else if (layouts[kind])
		put_fields(entry, layouts[kind]);
	for (size_t i = 0; kind == CAPTURE_STACK && i < size / sizeof(*entry); i++)
		put_entry(CAPTURE_FRAME, entry[i]);
}

static void put_fields(const void *fields, const char *layout)
{
	static const char letters[] = "snfkltw";

	for (const char *at = fields; *layout; layout++) {
		const char *letter = strchr(letters, *layout);

		if (letter)
			put_entry(letter - letters, *(const uint32_t *)at);
		else
			put_bytes(at, *layout - '0');
		at += letter ? 4 : *layout - '0';
	}
}

#define SPELL(kind, layout, more)                                                           \
	static int spell_##kind(struct capture_sink *sink, const struct capture_##kind *it) \
	{                                                                                   \
		fputs(#kind, transcript);                                                   \
		put_fields(it, layout);                                                     \
		more;                                                                       \
		return sink_##kind(sink->next, it);                                         \
	}

static void put_annotation_body(const struct capture_annotation *annotation)
{
	if (annotation->kind == ANNOTATION_MESSAGE)
		put_bytes(annotation->message.text, annotation->message.bytes);
	else if (annotation->kind == ANNOTATION_COUNTER)
		PUT(annotation->value);
	else if (annotation->kind == ANNOTATION_ENTRY || annotation->kind == ANNOTATION_INTERVAL)
		put_bytes(&annotation->entry, sizeof(annotation->entry));
}

static void put_stats(const struct stats *stats)
{
	put_fields(stats, "888888");
	PUT(stats->histogram.first);
	put_bytes(stats->histogram.counts, stats->histogram.nr * sizeof(uint64_t));
}

SPELL(wait, "w4888884", (void)0)
SPELL(loss, "n4884t", (void)0)
SPELL(period, "n4888888", (void)0)
SPELL(row, "w4", put_stats(&it->stats))
SPELL(hold, "w", put_stats(&it->stats))
SPELL(waiter, "w4k4888", (void)0)
SPELL(annotation, "nt4s4488", put_annotation_body(it))
SPELL(timer, "ntsss", put_stats(&it->stats))
SPELL(counter, "nss3", (void)0)
SPELL(sample, it->scope == SCOPE_CGROUP ? "nss4888" : "nst4888", (void)0)

static int spell_period_end(struct capture_sink *sink)
{
	fputs("end", transcript);
	return sink_period_end(sink->next);
}

static struct capture_sink speller = {
	NULL,	     spell_wait,    spell_loss,	      spell_period,
	spell_row,   spell_waiter,  spell_period_end, spell_annotation,
	spell_timer, spell_counter, spell_sample,     spell_hold,
};

/* Of any length in bits, and often at either end of the range. */
static uint64_t any(void)
{
	uint64_t bits = (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ random();

	return random() % 8 ? bits >> random() % 64 : -(random() % 2);
}

static uint64_t up_to(uint64_t most)
{
	return !(random() % 8) ? most : most == UINT64_MAX ? any() : any() % (most + 1);
}

static uint64_t any_time(void)
{
	return up_to(FILE_MAX_TIME_NS - 1);
}

static uint32_t any_cpu(void)
{
	return up_to(KONTEND_MAX_CPUS - 1);
}

static uint32_t pick(enum capture_kind kind)
{
	return random() % capture_count(capture, kind);
}

#define STRING pick(CAPTURE_STRING)
#define NODE pick(CAPTURE_NODE)
#define TASK pick(CAPTURE_TASK)
#define SITE pick(CAPTURE_SITE)

static const void *noise(size_t size)
{
	static uint64_t bytes[FILE_MAX_STRING_BYTES / 8];

	for (size_t i = 0; i < (size + 7) / 8; i++)
		bytes[i] = (uint64_t)random() << 33 ^ random();
	return bytes;
}

static void add_names(void)
{
	size_t length = random() % 30 ? up_to(12) : up_to(FILE_MAX_STRING_BYTES);
	size_t depth = random() % 30 ? up_to(3) : FILE_MAX_STACK_FRAMES;
	uint32_t frames[FILE_MAX_STACK_FRAMES];
	char text[FILE_MAX_STRING_BYTES];

	for (size_t i = 0; i < length; i++)
		text[i] = 1 + random() % 255;
	capture_add_string(capture, text, length);
	capture_add_node(capture,
			 &(struct capture_node){ STRING, STRING, any_cpu(), any(), any_time(),
						 STRING, STRING, STRING, STRING, any(), up_to(1) });
	capture_add_frame(capture,
			  &(struct capture_frame){ any(), STRING, any(), STRING, up_to(1) });
	for (size_t i = 0; i < depth; i++)
		frames[i] = pick(CAPTURE_FRAME);
	capture_add_stack(capture, frames, depth);
	capture_add_lock(capture, &(struct capture_lock){ any(), STRING, up_to(NAMED_BY_SYMBOL) });
	capture_add_task(capture, &(struct capture_task){ any(), any(), STRING, STRING, STRING,
							  STRING, STRING });
	capture_add_site(capture,
			 &(struct capture_site){ NODE, pick(CAPTURE_LOCK), pick(CAPTURE_STACK),
						 TASK, TASK, up_to(FILE_MAX_LOCK_TYPES - 1),
						 up_to(KONTEND_CONTEXT_NMI), any() });
}

static void add_event(void)
{
	uint64_t wait_ns = any_time();

	sink_wait(&speller, &(struct capture_wait){ SITE, any_cpu(), any_time(), any(), wait_ns,
						    up_to(wait_ns), any_time(), any() });
}

static void add_loss(void)
{
	sink_loss(&speller,
		  &(struct capture_loss){ NODE, any_cpu(), any_time(), any(), any(), TASK });
}

static void add_annotation(void)
{
	struct capture_annotation annotation = { NODE,
						 TASK,
						 any_cpu(),
						 STRING,
						 random() % NR_ANNOTATION_KINDS,
						 any(),
						 up_to(KONTEND_CONTEXT_NMI),
						 any(),
						 0,
						 any_time(),
						 any() };

	if (annotation.kind == ANNOTATION_MESSAGE) {
		annotation.message.bytes = up_to(KONTEND_MAX_MESSAGE_BYTES);
		annotation.message.text = noise(annotation.message.bytes);
	} else if (annotation.kind == ANNOTATION_INTERVAL) {
		annotation.interval.end_ns = any_time();
		annotation.interval.start_ns = up_to(annotation.interval.end_ns);
	} else {
		annotation.entry.key = any();
		annotation.entry.data = any();
	}
	sink_annotation(&speller, &annotation);
}

static void add_counter(void)
{
	sink_counter(&speller,
		     &(struct capture_counter){ NODE, STRING, STRING, random() % NR_SCOPES,
						random() % NR_UNITS, up_to(1) });
}

static void add_sample(void)
{
	struct capture_sample sample = { NODE, STRING, 0,	   random() % NR_SCOPES,
					 {},   any(),  any_time(), any() };

	if (sample.scope <= SCOPE_PROCESS)
		sample.subject = TASK;
	else if (sample.scope == SCOPE_CGROUP)
		sample.subject = STRING;
	sink_sample(&speller, &sample);
}

static void add_row_or_hold(void)
{
	uint32_t first = up_to(KONTEND_NR_BUCKETS), count = up_to(KONTEND_NR_BUCKETS - first);
	uint64_t wait_ns = any(), max_ns = any(), buckets[KONTEND_NR_BUCKETS];
	struct stats stats = { any(), { any() }, wait_ns, up_to(wait_ns), up_to(max_ns), max_ns };

	stats.histogram = histogram_from_u32(buckets, noise(4UL * count), first, count);
	if (random() % 3) {
		sink_row(&speller, &(struct capture_row){ SITE, any_cpu(), stats });
		return;
	}
	stats.lower_bounds = up_to(stats.count);
	sink_hold(&speller, &(struct capture_hold){ SITE, stats });
}

static void add_timer(void)
{
	uint32_t first = up_to(KONTEND_NR_BUCKETS), count = up_to(KONTEND_NR_BUCKETS - first);
	uint64_t max_ns = any();
	struct stats stats = { any(), { 0 }, any(), 0, up_to(max_ns), max_ns };

	stats.histogram = (struct histogram){ (uint64_t *)noise(8UL * count), first, count };
	sink_timer(&speller, &(struct capture_timer){ NODE, TASK, STRING, STRING, STRING, stats });
}

static void add_waiter(void)
{
	sink_waiter(&speller, &(struct capture_waiter){
				      SITE, any_cpu(), pick(CAPTURE_STACK), 0, any_time(), any(),
				      random() % 4 ? any_time() : CAPTURE_ELAPSED_UNKNOWN });
}

/* A @large one overflows both a record of events and a chunk. */
static void add_period(bool large)
{
	static void (*const before[])(void) = { add_names,	add_event,   add_event, add_loss,
						add_annotation, add_counter, add_sample };
	static void (*const within[])(void) = { add_names, add_row_or_hold, add_timer, add_waiter };
	uint64_t end_ns = any_time(), dropped_ns = any();

	for (int i = large ? 1500 : 0; i; i--)
		add_event();
	for (int i = large ? 5000 : 0; i; i--)
		add_annotation();
	for (int i = random() % 100; i; i--)
		before[random() % ARRAY_SIZE(before)]();
	sink_period(&speller,
		    &(struct capture_period){ NODE, any(), up_to(end_ns), end_ns, any(), dropped_ns,
					      up_to(dropped_ns), any(), any(), any() });
	for (int i = random() % 20; i; i--)
		within[random() % ARRAY_SIZE(within)]();
	sink_period_end(&speller);
}

static int write_random(FILE *file, unsigned int seed)
{
	struct writer *writer = writer_new(capture, file, CAPTURE_HAS_EVENTS, 0);
	int error;

	srandom(seed);
	speller.next = writer_sink(writer);
	for (int i = 1 + random() % 6; i; i--)
		add_period(seed % 20 == 0 && i == 1);
	error = writer_finish(writer);
	writer_free(writer);
	return error;
}

static int read_back(FILE *file, unsigned int seed)
{
	char *path = xasprintf("/proc/self/fd/%d", fileno(file));
	struct reader *reader;
	long result = -1;

	/* So that no id is the same as in the file. */
	for (int i = 0; i < 3; i++)
		add_names();
	speller.next = NULL;
	reader = reader_open(capture, path);
	while (reader && (result = reader_next(reader, &speller)) > 0)
		;
	reader_close(reader);
	free(path);
	return result;
}

TEST(random_streams_come_back_unchanged)
{
	unsigned int first = strtoul(getenv("SEED") ?: "1", NULL, 10);

	for (unsigned int seed = first; seed < first + NR_SEEDS; seed++) {
		FILE *file = fdopen(memfd_create("capture", 0), "w");
		size_t sizes[2];
		char *texts[2];

		ASSERT_NE(NULL, file);
		for (int side = 0; side < 2; side++) {
			capture = capture_new();
			transcript = xopen_memstream(&texts[side], &sizes[side]);
			ASSERT_EQ(0, (side ? read_back : write_random)(file, seed))
			TH_LOG("SEED=%u", seed);
			xclose_memstream(transcript);
			capture_free(capture);
		}
		ASSERT_TRUE(sizes[0] && sizes[0] == sizes[1] &&
			    !memcmp(texts[0], texts[1], sizes[0]))
		TH_LOG("SEED=%u", seed);
		free(texts[0]);
		free(texts[1]);
		fclose(file);
	}
}

TEST_HARNESS_MAIN
