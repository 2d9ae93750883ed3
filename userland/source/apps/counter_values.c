// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/counter_values.h"

struct counter_value {
	int64_t told; /* by the last annotation */
	int64_t before_sweep;
};

static struct counter_value *find_value(struct app *app, uint32_t id)
{
	app->counter_values.value_size = sizeof(struct counter_value);
	return id <= APP_MAX_NAMES ? intern_get(&app->counter_values, &id, sizeof(id), NULL) : NULL;
}

static int64_t value_of(const struct app *app, const struct shm_block *block)
{
	return load_relaxed(((const struct app_counter *)(app->index.base + block->offset))->value);
}

static size_t nr_wanted(const struct app *app)
{
	return context_wants(app->context, WANT_ANNOTATIONS) ? app->index.counters.count : 0;
}

void counter_values_note(struct app *app, uint32_t id, int64_t value)
{
	struct counter_value *known = find_value(app, id);

	if (known)
		known->told = value;
}

void counter_values_before_sweep(struct app *app)
{
	for (size_t i = 0; i < nr_wanted(app); i++) {
		const struct shm_block *block = &app->index.counters.items[i];

		find_value(app, block->id)->before_sweep = value_of(app, block);
	}
}

int counter_values_after_sweep(struct app *app, uint64_t time_ns, struct capture_sink *sink)
{
	size_t count = app_is_drained(app) ? nr_wanted(app) : 0;
	int err = 0;

	for (size_t i = 0; i < count && !err; i++) {
		const struct shm_block *block = &app->index.counters.items[i];
		struct counter_value *known = find_value(app, block->id);
		struct capture_annotation annotation = {
			.node = context_node(app->context),
			.kind = ANNOTATION_COUNTER,
			.flags = ANNOTATION_READ_BACK,
			.time_ns = time_ns,
			.value = value_of(app, block),
		};

		if (annotation.value == known->told || annotation.value != known->before_sweep ||
		    app->mapping.cut || !app_may_name(app))
			continue;
		known->told = annotation.value;
		annotation.task = app_task(app, app->index.header.pid);
		annotation.name = app_name(app, block->id);
		err = sink_annotation(sink, &annotation);
	}
	return err;
}
