// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/counters/module_counters.h"

#include <assert.h>
#include <errno.h>

#include "source/module/device.h"
#include "names/names.h"
#include "util/alloc.h"

static_assert(SCOPE_THREAD == KONTEND_SCOPE_THREAD && SCOPE_CPU == KONTEND_SCOPE_CPU &&
		      UNIT_COUNT == KONTEND_UNIT_COUNT && UNIT_LETTER == KONTEND_UNIT_LETTER,
	      "captures number scopes and units as the module does");

struct delivery {
	const struct module_counters *counters;
	struct capture_sink *sink;
	struct capture_sample sample;
};

int module_counters_list(struct module_counters *counters, struct kontend *device,
			 const struct outlet *outlet)
{
	for (uint32_t index = 0;; index++) {
		struct kontend_counter_info info = { .size = sizeof(info), .index = index };
		int err = kontend_get_counter(device, &info);
		const struct counter_kind kind = { info.name, info.scope, info.unit,
						   info.flags & KONTEND_COUNTER_CUMULATIVE };

		if (err)
			return err == -ENOENT ? 0 : device_explain(err, "list the counters");
		if (info.scope >= MODULE_SCOPES || info.bit >= ARRAY_SIZE(counters->names[0]) ||
		    info.unit > KONTEND_UNIT_LETTER)
			continue;
		counters->names[info.scope][info.bit] =
			capture_add_text(outlet->capture, info.name);
		err = outlet_list(outlet, &kind, info.absent[0] ? info.absent : NULL);
		if (err)
			return err;
	}
}

static int pass_value(const struct kontend_sample_record *record, unsigned int bit,
		      uint64_t time_ns, int64_t value, void *data)
{
	struct delivery *delivery = data;

	delivery->sample.name = delivery->counters->names[record->scope][bit];
	delivery->sample.time_ns = time_ns;
	delivery->sample.value = value;
	return delivery->sample.name ? sink_sample(delivery->sink, &delivery->sample) : 0;
}

int module_counters_pass(const struct module_counters *counters, const struct outlet *outlet,
			 const struct kontend_sample_record *record)
{
	struct delivery delivery = {
		.counters = counters,
		.sink = outlet->sink,
		.sample = { .node = outlet->node,
			    .subject = names_task(outlet->names, &record->task),
			    .scope = record->scope,
			    .id = record->id },
	};

	return record->scope < MODULE_SCOPES ?
		       kontend_sample_values(record, pass_value, &delivery) :
		       0;
}
