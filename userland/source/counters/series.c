// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/counters/series.h"

int series_list(const struct sample_writer *writer, const struct counter_kind *kind,
		const char *absent)
{
	const struct capture_counter counter = {
		.node = writer->node,
		.name = capture_add_text(writer->capture, kind->name),
		.absent = absent ? capture_add_text(writer->capture, absent) : 0,
		.scope = kind->scope,
		.unit = kind->unit,
		.cumulative = kind->cumulative,
	};

	return sink_counter(writer->sink, &counter);
}

int series_finish(const struct sample_writer *writer, const struct counter_kind *kind, uint64_t id,
		  uint32_t subject, struct logged *logged)
{
	struct capture_sample sample = {
		.node = writer->node,
		.subject = subject,
		.scope = kind->scope,
		.id = id,
		.time_ns = logged->read_ns,
		.value = logged->value,
	};

	if (logged->written_ns == logged->read_ns)
		return 0;
	logged->written_ns = logged->read_ns;
	sample.name = capture_add_text(writer->capture, kind->name);
	return sink_sample(writer->sink, &sample);
}

int series_log(const struct sample_writer *writer, const struct counter_kind *kind, uint64_t id,
	       uint32_t subject, struct logged *logged, int64_t value)
{
	bool changed = !logged->read_ns || value != logged->value;
	bool repeat = writer->repeat_ns && writer->now_ns - logged->written_ns >= writer->repeat_ns;
	int err;

	if (writer->now_ns <= logged->read_ns)
		return 0;
	err = changed ? series_finish(writer, kind, id, subject, logged) : 0;
	logged->value = value;
	logged->read_ns = writer->now_ns;
	if (err || !(changed || repeat || writer->closing))
		return err;
	return series_finish(writer, kind, id, subject, logged);
}
