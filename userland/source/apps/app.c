// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/app.h"

#include <stdlib.h>

#include "source/records.h"
#include "names/app.h"
#include "util/message.h"
#include "util/units.h"

#define MAX_DICTIONARY (1U << 20)

void app_explain(const struct app *app, const char *trouble, const char *cause, const char *advice)
{
	if (app->path)
		message("%s %s, because %s; %s", app->path, trouble, cause, advice);
	else
		message("the memory of process %u %s, because %s; %s", app->pid, trouble, cause,
			advice);
}

void app_note_damage(struct app *app, uint64_t count, const char *fault)
{
	app->damaged += count;
	shm_index_note_fault(&app->index, fault);
}

bool app_may_name(const struct app *app)
{
	return !capture_exceeds(app->context->capture, MAX_DICTIONARY);
}

uint32_t app_name(struct app *app, uint32_t id)
{
	char text[KONTEND_MAX_NAME_BYTES];
	size_t length = shm_index_name(&app->index, id, text);

	return length ? capture_add_string(app->context->capture, text, length) : 0;
}

static uint32_t look_up_name(void *app, uint32_t id)
{
	return app_name(app, id);
}

uint32_t app_task(struct app *app, uint32_t own_tid)
{
	return names_app_task(app->names, own_tid, shm_index_thread_name(&app->index, own_tid));
}

const char *app_open(struct app *app, const void *memory, size_t bytes)
{
	const char *fault = shm_index_init(&app->index, memory, bytes);

	if (fault)
		return app->mapping.cut ? "it is cut short" : fault;
	app->latest_ns = MAX_TIME_NS - 1;
	app->names = names_app_new(app->context->names, app->pid, app->index.header.pid,
				   app->index.header.comm, look_up_name, app);
	return NULL;
}

void app_close(struct app *app)
{
	for (size_t i = 0; i < app->nr_rings; i++) {
		kontend_ring_destroy(&app->rings[i]->ring);
		free(app->rings[i]);
	}
	free(app->rings);
	free(app->open_waits);
	timer_log_clear(&app->timers);
	intern_clear(&app->counter_values);
	names_app_free(app->names);
	shm_index_destroy(&app->index);
	shm_map_close(&app->mapping);
}

bool app_is_drained(const struct app *app)
{
	for (size_t i = 0; i < app->nr_rings; i++)
		if (app->rings[i]->ring.front)
			return false;
	return true;
}
