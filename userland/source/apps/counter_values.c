// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/apps/counter_values.h"

struct gauge {
	int64_t told; /* by the last annotation */
	int64_t before_sweep;
};

static struct gauge *find_gauge(struct app *app, uint32_t id)
{
	app->gauges.value_size = sizeof(struct gauge);
	return id <= APP_MAX_NAMES ? intern_get(&app->gauges, &id, sizeof(id), NULL) : NULL;
}

static int64_t value_of(const struct app *app, const struct region_block *block)
{
	return load_relaxed(
		((const struct app_counter *)(app->region.base + block->offset))->value);
}

static size_t nr_wanted(const struct app *app)
{
	return context_wants(app->context, WANT_ANNOTATIONS) ?
		       app->region.counters.count :
		       0;
}

void gauges_note(struct app *app, uint32_t id, int64_t value)
{
	struct gauge *gauge = find_gauge(app, id);

	if (gauge)
		gauge->told = value;
}

void gauges_before_sweep(struct app *app)
{
	for (size_t i = 0; i < nr_wanted(app); i++) {
		const struct region_block *block = &app->region.counters.items[i];

		find_gauge(app, block->id)->before_sweep = value_of(app, block);
	}
}

int gauges_after_sweep(struct app *app, uint64_t time_ns, struct capture_sink *sink)
{
	size_t count = app_is_drained(app) ? nr_wanted(app) : 0;
	int err = 0;

	for (size_t i = 0; i < count && !err; i++) {
		const struct region_block *block = &app->region.counters.items[i];
		struct gauge *gauge = find_gauge(app, block->id);
		struct capture_annotation annotation = {
			.node = context_node(app->context),
			.kind = ANNOTATION_COUNTER,
			.flags = ANNOTATION_READ_BACK,
			.time_ns = time_ns,
			.value = value_of(app, block),
		};

		if (annotation.value == gauge->told || annotation.value != gauge->before_sweep ||
		    app->mapping.cut || !app_may_name(app))
			continue;
		gauge->told = annotation.value;
		annotation.task = app_task(app, app->region.header.pid);
		annotation.name = app_name(app, block->id);
		err = sink_annotation(sink, &annotation);
	}
	return err;
}
