// SPDX-License-Identifier: GPL-2.0-only
/* What record --trigger saves and keeps, fed with made-up periods of one second each. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>

#include "file/reader.h"
#include "os/clock.h"
#include "trigger/trigger.h"
#include "util/alloc.h"
#include "kselftest_harness.h"

/* Times are seconds since this midnight, so a file's name tells when its hit was. */
#define MIDNIGHT_NS (1767312000 * NS_PER_SECOND)
#define NAME(time) "hit-20260102-" time ".000.kontend"

FIXTURE(watch)
{
	char directory[32];
	struct trigger_options options;
	struct trigger *trigger;
	struct capture *capture;
	struct capture_sink *sink;
	uint32_t site;
	uint64_t second;
	uint64_t open_since[2]; /* of two threads' waits, or 0 */
};

static void start(FIXTURE_DATA(watch) * self)
{
	const struct capture_node node = { .wall_offset_ns = MIDNIGHT_NS };

	self->capture = capture_new();
	self->site = capture_add_site(
		self->capture,
		&(struct capture_site){ .node = capture_add_node(self->capture, &node) });
	self->trigger = trigger_new(&self->options, "hit");
	self->sink = trigger_start(self->trigger, self->capture);
}

static void stop(FIXTURE_DATA(watch) * self)
{
	trigger_finish(self->trigger);
	trigger_free(self->trigger);
	capture_free(self->capture);
}

static void run_until(FIXTURE_DATA(watch) * self, uint64_t second)
{
	while (self->second < second) {
		uint64_t end_ns = ++self->second * NS_PER_SECOND;

		sink_period(self->sink,
			    &(struct capture_period){ 1, 0, end_ns - NS_PER_SECOND, end_ns });
		for (size_t i = 0; i < ARRAY_SIZE(self->open_since); i++) {
			const struct capture_waiter waiter = {
				.site = self->site,
				.time_ns = end_ns,
				.elapsed_ns = end_ns - self->open_since[i] * NS_PER_SECOND,
			};

			if (self->open_since[i])
				sink_waiter(self->sink, &waiter);
		}
		sink_period_end(self->sink);
	}
}

/* A wait of @ms ends at @second, in the period that is open on return. */
static void end_wait(FIXTURE_DATA(watch) * self, uint64_t second, uint64_t ms)
{
	run_until(self, second - 1);
	sink_wait(self->sink, &(struct capture_wait){ .site = self->site,
						      .time_ns = second * NS_PER_SECOND,
						      .wait_ns = ms * NS_PER_MS });
}

static void open_stall(FIXTURE_DATA(watch) * self, size_t thread, uint64_t second)
{
	run_until(self, second);
	self->open_since[thread] = second;
}

static void end_stall(FIXTURE_DATA(watch) * self, uint64_t second)
{
	end_wait(self, second, (second - self->open_since[0]) * 1000);
	self->open_since[0] = 0;
}

static void request(FIXTURE_DATA(watch) * self, uint64_t second, int number)
{
	run_until(self, second - 1);
	raise(number);
}

/* The times in the files' names. */
static const char *saved(void)
{
	static char times[256];
	glob_t found = { 0 };
	int used = 0;

	times[0] = '\0';
	glob(NAME("*"), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && used < 200; i++)
		used += sprintf(times + used, "%s%.6s", i ? " " : "",
				found.gl_pathv[i] + strlen("hit-20260102-"));
	globfree(&found);
	return times;
}

struct contents {
	struct capture_sink sink;
	uint64_t from, to, longest_ms, notes;
};

static int see_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct contents *contents = container_of(sink, struct contents, sink);

	contents->from = contents->from ?: period->start_ns / NS_PER_SECOND;
	contents->to = period->end_ns / NS_PER_SECOND;
	return 0;
}

static int see_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct contents *contents = container_of(sink, struct contents, sink);

	if (wait->wait_ns / NS_PER_MS > contents->longest_ms)
		contents->longest_ms = wait->wait_ns / NS_PER_MS;
	return 0;
}

static int see_note(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	container_of(sink, struct contents, sink)->notes++;
	return 0;
}

static struct contents read_file(const char *path)
{
	struct contents contents = {
		.sink = { .period = see_period, .wait = see_wait, .annotation = see_note },
	};
	struct capture *capture = capture_new();
	struct reader *reader = reader_open(capture, path);

	while (reader && reader_next(reader, &contents.sink) > 0)
		;
	reader_close(reader);
	capture_free(capture);
	return contents;
}

/* The command's defaults, with 'wait>100ms'. */
FIXTURE_SETUP(watch)
{
	strcpy(self->directory, "/tmp/incidents.XXXXXX");
	ASSERT_TRUE(mkdtemp(self->directory) && !chdir(self->directory));
	setenv("TZ", "UTC", 1);
	tzset();
	self->options = (struct trigger_options){
		.wait_ns = 100 * NS_PER_MS,
		.longest_ns = 100 * NS_PER_MS,
		.before_ns = 5 * NS_PER_SECOND,
		.after_ns = 2 * NS_PER_SECOND,
		.hold_off_ns = 10 * NS_PER_SECOND,
		.keep = 10,
		.window_bytes = 1 << 20,
	};
	self->second = 1;
	start(self);
}

FIXTURE_TEARDOWN(watch)
{
	glob_t found = { 0 };

	stop(self);
	glob("*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		unlink(found.gl_pathv[i]);
	globfree(&found);
	rmdir(self->directory);
}

static void restart_keeping(FIXTURE_DATA(watch) * self, unsigned int keep)
{
	stop(self);
	self->options.keep = keep;
	start(self);
}

TEST_F(watch, a_stall_is_saved_soon_and_followed_to_its_end)
{
	open_stall(self, 0, 10);
	run_until(self, 20);
	EXPECT_EQ(read_file(NAME("000011")).to, 13);
	/* These fill the window. */
	for (int i = 0; i < 200000; i++)
		end_wait(self, 21, 1);
	end_stall(self, 40);
	run_until(self, 100);
	EXPECT_STREQ(saved(), "000011");
	EXPECT_EQ(read_file(NAME("000011")).to, 42);
	EXPECT_EQ(read_file(NAME("000011")).longest_ms, 30000);
}

TEST_F(watch, a_deadlock_is_followed_for_a_minute_and_delays_no_later_file)
{
	open_stall(self, 0, 10);
	end_wait(self, 120, 200);
	run_until(self, 300);
	EXPECT_STREQ(saved(), "000011 000200");
	EXPECT_EQ(read_file(NAME("000011")).to, 73);
	EXPECT_EQ(read_file(NAME("000200")).to, 122);
}

TEST_F(watch, a_stall_that_the_limit_cuts_off_gets_its_own_file)
{
	open_stall(self, 1, 10);
	open_stall(self, 0, 70);
	end_stall(self, 100);
	run_until(self, 200);
	EXPECT_STREQ(saved(), "000011 000121");
	EXPECT_EQ(read_file(NAME("000121")).longest_ms, 30000);
}

TEST_F(watch, only_a_worse_hit_breaks_the_hold_off)
{
	end_wait(self, 10, 200);
	end_wait(self, 13, 200);
	end_wait(self, 15, 300);
	end_wait(self, 19, 250);
	end_wait(self, 25, 150);
	run_until(self, 40);
	EXPECT_STREQ(saved(), "000010 000015 000025");
	EXPECT_EQ(read_file(NAME("000015")).notes, 1);
}

TEST_F(watch, a_worse_stall_in_the_hold_off_has_its_beginning)
{
	self->options.hold_off_ns = 3600 * NS_PER_SECOND;
	end_wait(self, 30, 20000);
	open_stall(self, 0, 100);
	end_stall(self, 125);
	run_until(self, 140);
	EXPECT_STREQ(saved(), "000030 000201");
	EXPECT_LE(read_file(NAME("000201")).from, 95);
}

TEST_F(watch, a_request_is_never_held_off_and_holds_nothing_off)
{
	end_wait(self, 10, 200);
	request(self, 14, SIGUSR1);
	request(self, 18, SIGUSR2);
	end_wait(self, 22, 150);
	run_until(self, 30);
	raise(SIGUSR1);
	restart_keeping(self, 10);
	EXPECT_STREQ(saved(), "000010 000014 000018 000022 000030");
}

TEST_F(watch, a_request_does_not_wait_for_a_stall)
{
	open_stall(self, 0, 10);
	request(self, 20, SIGUSR1);
	run_until(self, 25);
	EXPECT_EQ(read_file(NAME("000011")).to, 22);
	EXPECT_EQ(read_file(NAME("000011")).notes, 2);
}

TEST_F(watch, keep_holds_across_restarts_and_spares_the_onset)
{
	for (uint64_t second = 60; second <= 3600; second += 300) {
		restart_keeping(self, 3);
		end_wait(self, second, 200);
		run_until(self, second + 5);
	}
	EXPECT_STREQ(saved(), "000100 005100 005600");
}

TEST_F(watch, a_long_incident_keeps_its_onset_and_its_worst_and_earlier_onsets)
{
	restart_keeping(self, 4);
	end_wait(self, 60, 200);
	for (uint64_t second = 3600; second <= 6000; second += 120) {
		run_until(self, second - 5);
		open_stall(self, 0, second - 1);
		end_stall(self, second + (second == 3840 ? 20 : 5));
	}
	run_until(self, 6100);
	EXPECT_STREQ(saved(), "000100 010000 010400 014000");
}

TEST_F(watch, the_oldest_onset_goes_when_there_is_nothing_else)
{
	restart_keeping(self, 2);
	for (uint64_t second = 1200; second <= 3600; second += 1200)
		end_wait(self, second, 200);
	request(self, 3660, SIGUSR1);
	request(self, 3720, SIGUSR1);
	run_until(self, 3730);
	EXPECT_STREQ(saved(), "010000 010200");
}

TEST_F(watch, keep_leaves_what_is_not_its_own)
{
	static const char *const copies[] = {
		"hit-2-20260102-000010.000.kontend",
		"hit-20260102-000010.000.kontend.saved",
		"hit-important.kontend",
		"not-20260102-000010.000.kontend",
	};

	restart_keeping(self, 1);
	end_wait(self, 10, 200);
	run_until(self, 20);
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
		ASSERT_EQ(link(NAME("000010"), copies[i]), 0);
	ASSERT_EQ(symlink(copies[0], NAME("000001")), 0);
	ASSERT_EQ(mkfifo(NAME("000002"), 0600), 0);
	close(creat(NAME("000003"), 0600));
	end_wait(self, 1200, 200);
	run_until(self, 1210);
	EXPECT_STREQ(saved(), "000001 000002 000003 002000");
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
		EXPECT_EQ(access(copies[i], F_OK), 0);
}

TEST_HARNESS_MAIN
