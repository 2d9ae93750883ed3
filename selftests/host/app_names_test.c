// SPDX-License-Identifier: GPL-2.0-only
/* Naming an application's waits, when its records are damaged or its files have changed. */
#include <stdlib.h>

#include "capture/labels.h"
#include "kselftest_harness.h"
#include "lib/trace/lock_wait.h"
#include "names/app.h"
#include <kontend/trace.h>

static int static_lock;

FIXTURE(app)
{
	struct capture *capture;
	struct names *names;
	struct names_app *app;
	struct app_wait wait;
	struct app_object *objects;
};

static uint32_t lookup(void *capture, uint32_t id)
{
	return capture_add_text(capture, kontend_name_text(id) ?: "");
}

static __attribute__((noinline)) void describe(struct app_wait *wait)
{
	kontend_wait_begin(wait, KONTEND_LOCK_USER, &static_lock, __builtin_return_address(0));
	kontend_wait_describe(wait);
	wait->record.wait.header.tid = 7;
}

/* As for a file that a process left behind. */
FIXTURE_SETUP(app)
{
	self->capture = capture_new();
	self->names = names_new(self->capture, NULL, 0, false);
	self->app = names_app_new(self->names, 0, 5, "gone", lookup, self->capture);
	describe(&self->wait);
	self->objects = (void *)((char *)&self->wait + self->wait.record.objects_offset);
}

FIXTURE_TEARDOWN(app)
{
	names_app_free(self->app);
	names_free(self->names);
	capture_free(self->capture);
}

#define SITE() names_app_site(self->app, &self->wait.record.wait.header)

#define EXPECT_LABEL(key, expected)                                     \
	do {                                                            \
		char *label = key_label(self->capture, key, SITE(), 0); \
		EXPECT_STREQ(expected, label);                          \
		free(label);                                            \
	} while (0)

TEST_F(app, record_alone_is_enough)
{
	EXPECT_LABEL(KEY_LOCK, "static_lock");
	EXPECT_LABEL(KEY_CALLER, "app_setup");
	EXPECT_LABEL(KEY_PROCESS, "gone/5");
	EXPECT_LABEL(KEY_THREAD, "app_names_test/7");
}

TEST_F(app, rebuilt_file_lends_no_names)
{
	const struct capture_site *site;
	size_t nr_frames;

	self->objects[0].build_id[0] ^= 1;
	site = capture_site(self->capture, SITE());
	EXPECT_EQ(NAMED_BY_CALLER, capture_lock(self->capture, site->lock)->named_by);
	EXPECT_EQ(0, capture_frame(self->capture,
				   *capture_stack(self->capture, site->stack, &nr_frames))
			     ->function);
}

#define EXPECT_REFUSED(field, value)                       \
	do {                                               \
		const struct app_wait intact = self->wait; \
		(field) = (value);                         \
		EXPECT_EQ(0, SITE());                      \
		self->wait = intact;                       \
	} while (0)

TEST_F(app, malformed_records_are_refused)
{
	struct app_wait_record *record = &self->wait.record;

	EXPECT_REFUSED(record->wait.header.size, sizeof(record->wait));
	EXPECT_REFUSED(record->wait.header.size, record->wait.header.size - 8);
	EXPECT_REFUSED(record->wait.key.type, KONTEND_LOCK_MUTEX);
	EXPECT_REFUSED(record->wait.key.type, KONTEND_LOCK_PTHREAD_RWLOCK_WRITE + 1);
	EXPECT_REFUSED(record->wait.stack.nr_user, KONTEND_MAX_STACK_DEPTH + 1);
	EXPECT_REFUSED(record->wait.stack.offset, 65528);
	EXPECT_REFUSED(record->wait.stack.offset, 4);
	EXPECT_REFUSED(record->objects_offset, 65528);
	EXPECT_REFUSED(record->nr_objects, APP_WAIT_MAX_OBJECTS + 1);
	EXPECT_REFUSED(self->objects[0].build_id_bytes, 9);
	EXPECT_NE(0, SITE());
}

TEST_HARNESS_MAIN
