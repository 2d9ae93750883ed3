// SPDX-License-Identifier: GPL-2.0-or-later
#include "file/encoder.h"

#include <linux/kontend_annotation.h>
#include <string.h>
#include <sys/param.h>

#include "capture/scale.h"
#include "util/alloc.h"

static struct encoder *encoder_of(struct capture_sink *sink)
{
	return container_of(sink, struct encoder, sink);
}

static int put_record(struct encoder *encoder, const struct record_parts *parts)
{
	if (!encoder->error)
		encoder->error = encoder->put(encoder, parts);
	return encoder->error;
}

static uint32_t put_entry(struct id_map *map, enum capture_kind kind, const void *entry,
			  size_t size)
{
	struct encoder *encoder = container_of(map, struct encoder, map);
	struct record_parts parts = { .type = FILE_ENTRY + kind,
				      .id = ++encoder->nr_entries[kind] };

	if (kind == CAPTURE_STRING || kind == CAPTURE_STACK) {
		size_t limit = kind == CAPTURE_STRING ? FILE_MAX_STRING_BYTES :
							FILE_MAX_STACK_FRAMES * sizeof(uint32_t);

		parts.body_bytes = sizeof(struct file_list);
		parts.list = entry;
		parts.list_bytes = MIN(size, limit);
	} else {
		parts.body = entry;
		parts.body_bytes = kind == CAPTURE_SITE ? FILE_SITE_BYTES : size;
	}
	put_record(encoder, &parts);
	return parts.id;
}

static int put_batch(struct encoder *encoder)
{
	const struct file_waits body = { .nr_events = encoder->nr_waits,
					 .nr_fields = WAIT_NR_FIELDS };

	if (encoder->nr_waits) {
		put_record(encoder, &(struct record_parts){ FILE_WAITS, 0, &body, sizeof(body),
							    encoder->batch, encoder->batch_used });
		encoder->codec = (struct wait_codec){ 0 };
		encoder->nr_waits = 0;
		encoder->batch_used = 0;
	}
	return encoder->error;
}

/* The waits that came before an item go first. */
static int put_item(struct encoder *encoder, const struct record_parts *parts)
{
	put_batch(encoder);
	return put_record(encoder, parts);
}

static int put_structure(struct encoder *encoder, enum file_record_type type, const void *body,
			 size_t bytes)
{
	return put_item(encoder, &(struct record_parts){ type, 0, body, bytes, NULL, 0 });
}

static int encode_wait(struct capture_sink *sink, const struct capture_wait *wait)
{
	struct encoder *encoder = encoder_of(sink);
	struct capture_wait copy = *wait;
	uint8_t *end;

	wait_visit_ids(&copy, remap_id, &encoder->map);
	end = wait_encode(&encoder->codec, encoder->batch + encoder->batch_used, &copy);
	encoder->batch_used = end - encoder->batch;
	encoder->nr_waits++;
	if (encoder->batch_used + WAIT_MAX_BYTES > sizeof(encoder->batch))
		return put_batch(encoder);
	return encoder->error;
}

static int encode_loss(struct capture_sink *sink, const struct capture_loss *loss)
{
	struct encoder *encoder = encoder_of(sink);
	struct capture_loss body = *loss;

	loss_visit_ids(&body, remap_id, &encoder->map);
	return put_structure(encoder, FILE_LOSS, &body, sizeof(body));
}

static int encode_period(struct capture_sink *sink, const struct capture_period *period)
{
	struct encoder *encoder = encoder_of(sink);
	struct capture_period body = *period;

	period_visit_ids(&body, remap_id, &encoder->map);
	return put_structure(encoder, FILE_PERIOD, &body, sizeof(body));
}

static int encode_waiter(struct capture_sink *sink, const struct capture_waiter *waiter)
{
	struct encoder *encoder = encoder_of(sink);
	struct capture_waiter body = *waiter;

	waiter_visit_ids(&body, remap_id, &encoder->map);
	return put_structure(encoder, FILE_WAITER, &body, sizeof(body));
}

static int encode_counter(struct capture_sink *sink, const struct capture_counter *counter)
{
	struct encoder *encoder = encoder_of(sink);
	struct capture_counter body = *counter;

	counter_visit_ids(&body, remap_id, &encoder->map);
	return put_structure(encoder, FILE_COUNTER, &body, sizeof(body));
}

static int encode_sample(struct capture_sink *sink, const struct capture_sample *sample)
{
	struct encoder *encoder = encoder_of(sink);
	struct capture_sample body = *sample;

	sample_visit_ids(&body, remap_id, &encoder->map);
	return put_structure(encoder, FILE_SAMPLE, &body, sizeof(body));
}

/* Move the sums of @count of the waits in @rest to @part. */
static void split_off(struct file_row *part, struct file_row *rest, uint64_t count)
{
	double fraction = count < rest->count ? (double)count / rest->count : 1;

	part->count = MIN(count, rest->count);
	part->failed = share_of(rest->failed, fraction);
	part->spin_ns = share_of(rest->spin_ns, fraction);
	part->wait_ns = part->spin_ns + share_of(rest->wait_ns - rest->spin_ns, fraction);
	rest->count -= part->count;
	rest->failed -= part->failed;
	rest->spin_ns -= part->spin_ns;
	rest->wait_ns -= part->wait_ns;
}

/* A stored bucket has 32 bits. A row with a larger one becomes several that add up to it. */
static int put_row(struct encoder *encoder, enum file_record_type type,
		   const struct capture_row *row)
{
	const struct histogram *histogram = &row->stats.histogram;
	struct file_row rest = {
		.first_bucket = histogram->first,
		.site = row->site,
		.cpu = row->cpu,
		.count = row->stats.count,
		.failed = row->stats.failed,
		.wait_ns = row->stats.wait_ns,
		.spin_ns = row->stats.spin_ns,
		.min_ns = row->stats.min_ns,
		.max_ns = row->stats.max_ns,
	};
	bool more = true;

	for (uint64_t written = 0; more && !encoder->error; written += UINT32_MAX) {
		uint32_t buckets[KONTEND_NR_BUCKETS];
		struct file_row part = rest;
		uint64_t count = 0;

		more = false;
		for (uint32_t i = 0; i < histogram->nr; i++) {
			uint64_t left = histogram->counts[i] - MIN(histogram->counts[i], written);

			buckets[i] = MIN(left, UINT32_MAX);
			count += buckets[i];
			more |= left > UINT32_MAX;
		}
		if (more)
			split_off(&part, &rest, count);
		put_item(encoder, &(struct record_parts){ type, 0, &part, sizeof(part), buckets,
							  histogram->nr * sizeof(*buckets) });
	}
	return encoder->error;
}

static int encode_row(struct capture_sink *sink, const struct capture_row *row)
{
	struct capture_row copy = *row;

	row_visit_ids(&copy, remap_id, &encoder_of(sink)->map);
	return put_row(encoder_of(sink), FILE_ROW, &copy);
}

static int encode_hold(struct capture_sink *sink, const struct capture_hold *hold)
{
	struct capture_hold copy = *hold;

	hold_visit_ids(&copy, remap_id, &encoder_of(sink)->map);
	return put_row(encoder_of(sink), FILE_HOLD,
		       &(struct capture_row){ .site = copy.site, .stats = copy.stats });
}

static int put_annotation(struct encoder *encoder, const struct capture_annotation *annotation)
{
	struct file_annotation body = {
		.node = annotation->node,
		.task = annotation->task,
		.cpu = annotation->cpu,
		.name = annotation->name,
		.kind = annotation->kind,
		.flags = annotation->flags,
		.context = annotation->context,
		.level = annotation->level,
		.time_ns = annotation->time_ns,
		.seq = annotation->seq,
	};
	const char *text = NULL;
	size_t bytes = 0;

	if (annotation->kind == ANNOTATION_MESSAGE && annotation->message.bytes) {
		text = annotation->message.text;
		bytes = MIN(annotation->message.bytes, KONTEND_MAX_MESSAGE_BYTES);
		body.flags |= bytes < annotation->message.bytes ? ANNOTATION_TRUNCATED : 0;
	} else if (annotation->kind == ANNOTATION_ENTRY) {
		body.values[0] = annotation->entry.key;
		body.values[1] = annotation->entry.data;
	} else if (annotation->kind == ANNOTATION_INTERVAL) {
		body.values[0] = annotation->interval.start_ns;
		body.values[1] = annotation->interval.end_ns;
	} else if (annotation->kind == ANNOTATION_COUNTER) {
		body.values[0] = annotation->value;
	}
	return put_item(encoder, &(struct record_parts){ FILE_ANNOTATION, 0, &body, sizeof(body),
							 text, bytes });
}

static int encode_annotation(struct capture_sink *sink, const struct capture_annotation *annotation)
{
	struct capture_annotation copy = *annotation;

	annotation_visit_ids(&copy, remap_id, &encoder_of(sink)->map);
	return put_annotation(encoder_of(sink), &copy);
}

static int put_timer(struct encoder *encoder, const struct capture_timer *timer)
{
	const struct histogram *histogram = &timer->stats.histogram;
	struct file_timer body = {
		.first_bucket = histogram->first,
		.node = timer->node,
		.task = timer->task,
		.owner = timer->owner,
		.name = timer->name,
		.description = timer->description,
		.count = timer->stats.count,
		.total_ns = timer->stats.wait_ns,
		.min_ns = timer->stats.min_ns,
		.max_ns = timer->stats.max_ns,
	};

	return put_item(encoder, &(struct record_parts){
					 FILE_TIMER, 0, &body, sizeof(body), histogram->counts,
					 histogram->nr * sizeof(*histogram->counts) });
}

static int encode_timer(struct capture_sink *sink, const struct capture_timer *timer)
{
	struct capture_timer copy = *timer;

	timer_visit_ids(&copy, remap_id, &encoder_of(sink)->map);
	return put_timer(encoder_of(sink), &copy);
}

int encoder_put_empty(struct encoder *encoder, enum file_record_type type)
{
	return put_structure(encoder, type, NULL, 0);
}

static int encode_period_end(struct capture_sink *sink)
{
	return encoder_put_empty(encoder_of(sink), FILE_PERIOD_END);
}

int encoder_restart(struct encoder *encoder)
{
	id_map_forget(&encoder->map);
	memset(encoder->nr_entries, 0, sizeof(encoder->nr_entries));
	return put_batch(encoder);
}

void encoder_fix_node(struct encoder *encoder, uint32_t node)
{
	remap_id(&encoder->map, CAPTURE_NODE, &node);
	encoder->map.node = node;
}

void encoder_init(struct encoder *encoder, const struct capture *capture,
		  int (*put)(struct encoder *encoder, const struct record_parts *parts))
{
	memset(encoder, 0, sizeof(*encoder));
	encoder->sink = (struct capture_sink){
		.wait = encode_wait,
		.loss = encode_loss,
		.period = encode_period,
		.row = encode_row,
		.waiter = encode_waiter,
		.period_end = encode_period_end,
		.annotation = encode_annotation,
		.timer = encode_timer,
		.counter = encode_counter,
		.sample = encode_sample,
		.hold = encode_hold,
	};
	encoder->put = put;
	encoder->map = (struct id_map){ .from = capture, .add = put_entry };
}

void encoder_destroy(struct encoder *encoder)
{
	id_map_clear(&encoder->map);
}
