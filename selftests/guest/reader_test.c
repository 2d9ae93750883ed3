// SPDX-License-Identifier: GPL-2.0-only
/* libkontend's merge of the real rings. */
#include <kontend/kontend.h>

#include "fixture/driver.h"
#include "kselftest_harness.h"

#define TURNS 20
#define ROUNDS 25

FIXTURE(reader)
{
	struct kontend *device;
	struct kontend_reader *reader;
	struct kontend_config config;
	uint64_t lock;
};

static int start(FIXTURE_DATA(reader) * self)
{
	return kontend_configure(self->device, &self->config)		?:
		       kontend_reader_open(self->device, &self->reader) ?:
		       kontend_enable(self->device);
}

/* Wait ROUNDS times on each CPU in turn, so that the true order is known. */
static int take_turns(FIXTURE_DATA(reader) * self)
{
	int err = 0;

	for (int turn = 0; turn < TURNS && !err; turn++) {
		struct fixture_request request = { .mode = FIXTURE_PASS_QUEUED, .rounds = ROUNDS };

		err = pin_thread(0, turn % 2) ?: fixture_run(FIXTURE_PASS, &request);
		self->lock = request.address;
	}
	return err;
}

static bool is_ours(FIXTURE_DATA(reader) * self, const struct kontend_record *record)
{
	return record->type == KONTEND_RECORD_WAIT &&
	       ((const struct kontend_wait_record *)record)->key.lock == self->lock;
}

FIXTURE_SETUP(reader)
{
	self->config = (struct kontend_config){
		.size = sizeof(self->config),
		.flags = KONTEND_CONFIG_EVENTS,
		.nr_tids = 1,
		.tids = { gettid() },
	};
	ASSERT_EQ(0, kontend_open(&self->device));
}

FIXTURE_TEARDOWN(reader)
{
	kontend_reader_close(self->reader);
	kontend_close(self->device);
}

TEST_F(reader, merges_cpus_in_time_order)
{
	uint64_t last = kontend_now_ns(self->device), end;
	const struct kontend_record *record;
	int seen = 0;

	ASSERT_EQ(0, start(self));
	ASSERT_EQ(0, take_turns(self));
	ASSERT_EQ(0, kontend_disable(self->device));
	end = kontend_now_ns(self->device);
	while (kontend_reader_next(self->reader, KONTEND_READER_DRAIN, &record) > 0) {
		ASSERT_LE(last, record->time);
		last = record->time;
		if (is_ours(self, record))
			ASSERT_EQ(seen++ / ROUNDS % 2, record->cpu);
	}
	EXPECT_EQ(TURNS * ROUNDS, seen);
	EXPECT_LE(last, end);
}

TEST_F(reader, holds_the_newest_back_and_then_delivers_them)
{
	const struct kontend_record *record;
	int seen = 0;

	ASSERT_EQ(0, start(self));
	ASSERT_EQ(0, take_turns(self));
	while (seen < TURNS * ROUNDS) {
		int found = kontend_reader_next(self->reader, 0, &record);

		ASSERT_LE(0, found ?: kontend_reader_wait(self->reader, 1));
		if (found) {
			ASSERT_LE(record->time + 10000000, kontend_now_ns(self->device));
			seen += is_ours(self, record);
		}
	}
}

TEST_F(reader, filtered_cpu_has_no_ring)
{
	struct kontend_accounts accounts = { .size = sizeof(accounts) };
	const struct kontend_record *record;
	int seen = 0;

	self->config.flags |= KONTEND_CONFIG_CPU_FILTER;
	self->config.cpu_mask[0] = 1 << 1;
	ASSERT_EQ(0, start(self));
	ASSERT_EQ(0, take_turns(self));
	while (kontend_reader_next(self->reader, KONTEND_READER_DRAIN, &record) > 0)
		seen += is_ours(self, record);
	EXPECT_EQ(TURNS * ROUNDS / 2, seen);
	EXPECT_EQ(-ENXIO, kontend_reader_accounts(self->reader, 0, &accounts));
	EXPECT_EQ(0, kontend_reader_accounts(self->reader, 1, &accounts));
}

TEST_F(reader, needs_events)
{
	self->config.flags = KONTEND_CONFIG_STATS;
	EXPECT_EQ(-ENODATA, start(self));
}

TEST_HARNESS_MAIN
