// SPDX-License-Identifier: GPL-2.0-only
/* What an instrumented module writes to the rings, and its names and profilers. */
#include "guest/annotated.h"
#include "guest/kernel.h"

#define ANNOTATIONS (KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_ANNOTATIONS | KONTEND_CONFIG_NO_WAITS)
#define LEVEL "/sys/module/kontend/parameters/level"
#define KEEP_THRESHOLD 99

struct tape {
	struct kontend *device;
	struct kontend_reader *reader;
};

static struct tape start_tape(struct kontend_config config)
{
	struct tape tape = { start_recorder(config) };

	MUST(kontend_reader_open(tape.device, &tape.reader));
	return tape;
}

#define TAPE(...) start_tape((struct kontend_config){ __VA_ARGS__ })

static void close_tape(struct tape *tape)
{
	kontend_reader_close(tape->reader);
	kontend_close(tape->device);
}

/* NULL at the end of a pass. */
static const void *next_record(struct tape *tape)
{
	const struct kontend_record *record;
	int found = kontend_reader_next(tape->reader, KONTEND_READER_DRAIN, &record);

	MUST(found);
	return found ? record : NULL;
}

static const char *text_of(const struct kontend_message_record *message)
{
	return (const char *)message + message->text_offset;
}

static void describe(FILE *out, struct kontend *device, const struct kontend_annotation *record)
{
	const struct kontend_interval_record *interval = (const void *)record;
	const struct kontend_message_record *message = (const void *)record;
	const struct kontend_entry_record *entry = (const void *)record;
	bool is_ours = record->header.tid == gettid() && record->pid == getpid();

	fprintf(out, "%s%s", is_ours ? "" : "[other]", name_of(device, record->name));
	switch (record->header.type) {
	case KONTEND_RECORD_MESSAGE:
		fputc(':', out);
		for (int i = 0; i < message->text_bytes; i++)
			fputc(text_of(message)[i] ?: '.', out);
		break;
	case KONTEND_RECORD_ENTRY:
		fprintf(out, " %llx %llu", entry->key, entry->data);
		break;
	case KONTEND_RECORD_INTERVAL:
		if (interval->end_ns)
			fprintf(out, " %llu-%llu", interval->end_ns - interval->length_ns,
				interval->end_ns);
		fprintf(out, " level %u", interval->level);
		break;
	case KONTEND_RECORD_COUNTER:
		fprintf(out, "=%lld", ((const struct kontend_counter_record *)record)->value);
		break;
	default:
		fputs(record->header.type == KONTEND_RECORD_CALL ? "{" : "}", out);
	}
	fputc(';', out);
}

/* All that is unread, as text. Valid until the next call. */
static const char *transcript(struct tape *tape)
{
	static char text[4096];
	FILE *out = fmemopen(memset(text, 0, sizeof(text)), sizeof(text), "w");
	const struct kontend_annotation *record;

	while ((record = next_record(tape)))
		describe(out, tape->device, record);
	fclose(out);
	return text;
}

#define VOCABULARY(interrupt)                                                             \
	"annotated_vocabulary{;:copied 42;:list ff;packet:a.b;copied ffffffffffffffff 7;" \
	"leave_early{;scope level 1;leave_early};explicit 1000-3500 level 1;"             \
	"balance=5;balance=-7;balance=0;" interrupt "annotated_vocabulary};"

/* clang-format off */
FIXTURE(events) {};
/* clang-format on */

FIXTURE_SETUP(events)
{
	MUST(reload_module("totals=0"));
	load_annotated();
	MUST(pin_thread(0, 0));
}

FIXTURE_TEARDOWN(events)
{
	unload_annotated();
}

TEST_F(events, reach_each_recorder_that_wants_them)
{
	struct tape all = TAPE(.flags = ANNOTATIONS);
	struct tape ours = TAPE(.flags = ANNOTATIONS, .nr_tids = 1, .tids = { gettid() });
	struct tape others[] = {
		TAPE(.flags = ANNOTATIONS, .nr_tids = 1, .tids = { 1 }),
		TAPE(.flags = ANNOTATIONS | KONTEND_CONFIG_CPU_FILTER, .cpu_mask = { 2 }),
		TAPE(.flags = KONTEND_CONFIG_EVENTS, .min_wait_ns = 100000 * MS),
	};

	ASSERT_EQ(play("vocabulary", 1), 0);
	EXPECT_STREQ(transcript(&all), VOCABULARY("[other]:interrupt;"));
	EXPECT_STREQ(transcript(&ours), VOCABULARY(""));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		EXPECT_EQ(next_record(&others[i]), NULL);
		close_tape(&others[i]);
	}
	close_tape(&all);
	close_tape(&ours);
}

TEST_F(events, are_on_the_monotonic_clock)
{
	struct tape tape = TAPE(.flags = ANNOTATIONS);
	uint64_t start_ns = kontend_now_ns(tape.device);
	const struct kontend_interval_record *scope;

	ASSERT_EQ(play("vocabulary", 50), 0);
	while ((scope = next_record(&tape)) &&
	       scope->annotation.header.type != KONTEND_RECORD_INTERVAL)
		;
	ASSERT_NE(scope, NULL);
	EXPECT_GE(scope->length_ns, 49 * MS);
	EXPECT_GE(scope->annotation.header.time - scope->length_ns, start_ns - MS);
	EXPECT_LE(scope->annotation.header.time, kontend_now_ns(tape.device) + MS);
	close_tape(&tape);
}

TEST_F(events, have_the_ids_of_the_readers_namespace)
{
	int status;

	/* The harness forks nothing more from this process. */
	ASSERT_EQ(unshare(CLONE_NEWPID), 0);
	if (!fork()) {
		struct tape tape = TAPE(.flags = ANNOTATIONS);

		MUST(play("vocabulary", 1));
		_exit(getpid() != 1 ||
		      strcmp(transcript(&tape), VOCABULARY("[other]:interrupt;")) != 0);
	}
	wait(&status);
	EXPECT_EQ(status, 0);
}

TEST_F(events, follow_the_threshold)
{
	struct tape tape = TAPE(.flags = ANNOTATIONS);

	ASSERT_EQ(play("levels", KEEP_THRESHOLD), 0);
	EXPECT_STREQ(transcript(&tape), "info 1-2 level 1;important level 2;");
	write_file(LEVEL, "debug\n");
	ASSERT_EQ(play("levels", KEEP_THRESHOLD), 0);
	EXPECT_STREQ(transcript(&tape), "debug 1-2 level 0;info 1-2 level 1;important level 2;");
	ASSERT_EQ(play("levels", KONTEND_LEVEL_IMPORTANT), 0);
	EXPECT_STREQ(transcript(&tape), "important level 2;");
	write_file(LEVEL, "off");
	ASSERT_EQ(play("vocabulary", 1), 0);
	EXPECT_STREQ(transcript(&tape), "");
	close_tape(&tape);
}

TEST_F(events, mark_what_was_cut)
{
	struct tape tape = TAPE(.flags = ANNOTATIONS, .ring_bytes = 16384);

	for (int bytes = 4095; bytes <= 4097; bytes++) {
		ASSERT_EQ(play("long_messages", bytes), 0);
		for (int i = 0; i < 2; i++) {
			const struct kontend_message_record *message = next_record(&tape);

			ASSERT_NE(message, NULL);
			ASSERT_EQ(message->text_bytes, bytes < 4096 ? bytes : 4096);
			EXPECT_EQ(message->flags, bytes > 4096 ? KONTEND_MESSAGE_TRUNCATED : 0);
			EXPECT_EQ(text_of(message)[message->text_bytes - 1], i ? '\0' : ' ');
		}
		EXPECT_EQ(next_record(&tape), NULL);
	}
	close_tape(&tape);
}

TEST_F(events, of_any_length_fit_the_smallest_ring)
{
	struct tape tape = TAPE(.flags = ANNOTATIONS | KONTEND_CONFIG_OVERWRITE, .ring_bytes = 1);

	for (int bytes = 4000; bytes <= 4096; bytes += 8) {
		const struct kontend_message_record *message;
		int found = 0;

		ASSERT_EQ(play("long_messages", bytes), 0);
		while ((message = next_record(&tape)))
			found += message->annotation.header.type == KONTEND_RECORD_MESSAGE &&
				 message->text_bytes == bytes;
		EXPECT_EQ(found, 2);
	}
	close_tape(&tape);
}

static bool is_whole(const struct kontend_message_record *message)
{
	char text[256] = "", *digits;
	unsigned long number;

	if (message->text_bytes >= sizeof(text))
		return false;
	number = strtoul(memcpy(text, text_of(message), message->text_bytes), &digits, 10);
	return *digits++ == ' ' && strlen(digits) == number % 200 &&
	       strspn(digits, (char[]){ '0' + number % 10, 0 }) == number % 200;
}

/* Returns how many of them came from an NMI. */
static uint64_t expect_whole(struct __test_metadata *_metadata, struct tape *tape)
{
	const struct kontend_message_record *message;
	uint64_t from_nmi = 0;

	while ((message = next_record(tape))) {
		if (message->annotation.header.type == KONTEND_RECORD_LOSS)
			continue;
		ASSERT_TRUE(is_whole(message));
		from_nmi += message->annotation.header.context == KONTEND_CONTEXT_NMI;
	}
	return from_nmi;
}

TEST_F_TIMEOUT(events, stay_whole_under_nmis_and_a_reader, 200)
{
	struct tape tape =
		TAPE(.flags = ANNOTATIONS | KONTEND_CONFIG_OVERWRITE, .ring_bytes = 65536);
	struct player nmis = { ON_X86 ? "nmis" : "flood", 500, 1 };
	struct kontend_accounts accounts = { .size = sizeof(accounts) };
	uint64_t offered = nmis.argument, from_nmi = 0;

	MUST(pin_thread(0, 1));
	player_start(&nmis);
	while (!__atomic_load_n(&nmis.done, __ATOMIC_ACQUIRE)) {
		struct player flood = { "flood", 20000, 0 };

		player_start(&flood);
		while (!__atomic_load_n(&flood.done, __ATOMIC_ACQUIRE))
			from_nmi += expect_whole(_metadata, &tape);
		pthread_join(flood.thread, NULL);
		offered += flood.argument;
	}
	pthread_join(nmis.thread, NULL);
	MUST(kontend_disable(tape.device));
	from_nmi += expect_whole(_metadata, &tape);

	MUST(kontend_reader_accounts(tape.reader, KONTEND_ALL_CPUS, &accounts));
	printf("# %lu read, %lu of them from NMIs; %lu refused; %lu overwritten\n", accounts.read,
	       from_nmi, accounts.dropped, accounts.overwritten);
	EXPECT_EQ(accounts.written, offered);
	EXPECT_EQ(accounts.read + accounts.dropped + accounts.overwritten, offered);
	EXPECT_LE(from_nmi + accounts.dropped, nmis.argument);
	EXPECT_TRUE(from_nmi || !ON_X86);
	close_tape(&tape);
}

TEST_F(events, end_with_a_counters_exact_value)
{
	struct tape tape = TAPE(.flags = ANNOTATIONS);
	const struct kontend_counter_record *counter;
	int64_t least = 0;

	play_together("count", 2000, 8);
	while ((counter = next_record(&tape)))
		least = counter->value < least ? counter->value : least;
	EXPECT_EQ(least, -16000);
	close_tape(&tape);
}

static int count_name(const struct kontend_record *record, void *count)
{
	return ((const struct kontend_name_record *)record)->id != ++*(uint32_t *)count;
}

TEST_F_TIMEOUT(events, have_names_up_to_the_limit, 200)
{
	struct kontend *device = open_device();
	uint32_t count = 0;

	/* Two CPUs race for the same names. */
	play_together("names", 20000, 2);
	EXPECT_EQ(play("names", 65536), 0);
	EXPECT_EQ(play("names", 140000), -ENOSPC);
	EXPECT_EQ(kontend_read_names(device, 0, count_name, &count), 0);
	EXPECT_EQ(count, 131071);
	kontend_close(device);
}

TEST_F(events, can_go_to_profilers_of_their_own)
{
	EXPECT_EQ(play("profilers", 0), 0);
}

TEST_F(events, are_one_of_the_resident_recorders_options)
{
	struct kontend_config without = {
		.size = sizeof(without),
		.flags = KONTEND_CONFIG_STATS | KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_OVERWRITE,
		.ring_bytes = 65536,
	};
	struct kontend_config with = without;
	struct kontend *device = open_device();

	with.flags |= KONTEND_CONFIG_ANNOTATIONS;
	ASSERT_EQ(kontend_resident_enable(device, &with), 0);
	EXPECT_EQ(kontend_resident_enable(device, &without), -EBUSY);
	EXPECT_EQ(kontend_resident_enable(device, &with), 0);
	EXPECT_EQ(module_info().resident_enables, 2);
	kontend_close(device);
}

TEST_HARNESS_MAIN
