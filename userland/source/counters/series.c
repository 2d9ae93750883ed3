// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/counters/series.h"

int outlet_list(const struct outlet *outlet, const struct counter_kind *kind, const char *absent)
{
	const struct capture_counter counter = {
		.node = outlet->node,
		.name = capture_add_text(outlet->capture, kind->name),
		.absent = absent ? capture_add_text(outlet->capture, absent) : 0,
		.scope = kind->scope,
		.unit = kind->unit,
		.cumulative = kind->cumulative,
	};

	return sink_counter(outlet->sink, &counter);
}

int outlet_finish(const struct outlet *outlet, const struct counter_kind *kind, uint64_t id,
		  uint32_t subject, struct logged *logged)
{
	struct capture_sample sample = {
		.node = outlet->node,
		.subject = subject,
		.scope = kind->scope,
		.id = id,
		.time_ns = logged->read_ns,
		.value = logged->value,
	};

	if (logged->written_ns == logged->read_ns)
		return 0;
	logged->written_ns = logged->read_ns;
	sample.name = capture_add_text(outlet->capture, kind->name);
	return sink_sample(outlet->sink, &sample);
}

int outlet_log(const struct outlet *outlet, const struct counter_kind *kind, uint64_t id,
	       uint32_t subject, struct logged *logged, int64_t value)
{
	bool changed = !logged->read_ns || value != logged->value;
	bool repeat = outlet->repeat_ns && outlet->now_ns - logged->written_ns >= outlet->repeat_ns;
	int err;

	if (outlet->now_ns <= logged->read_ns)
		return 0;
	err = changed ? outlet_finish(outlet, kind, id, subject, logged) : 0;
	logged->value = value;
	logged->read_ns = outlet->now_ns;
	if (err || !(changed || repeat || outlet->closing))
		return err;
	return outlet_finish(outlet, kind, id, subject, logged);
}
