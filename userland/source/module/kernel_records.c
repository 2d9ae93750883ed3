// SPDX-License-Identifier: GPL-2.0-or-later
#include "source/module/kernel_records.h"

#include <sys/param.h>

#include "capture/lock_types.h"
#include "names/names.h"
#include "source/module/shim_waits.h"
#include "source/module/teaching.h"
#include "source/records.h"

static int defer(struct kernel *kernel, struct backlog *backlog,
		 const struct kontend_record *record)
{
	backlog_add(backlog, record);
	kernel->context->deferred_bytes += record->size;
	return 0;
}

static bool wants_type(const struct kernel *kernel, unsigned int type)
{
	return lock_type_in(type, request_types(&kernel->context->request));
}

static struct seen_object record_object(const struct kontend_record *record)
{
	bool is_row = record->type == KONTEND_RECORD_ROW || record->type == KONTEND_RECORD_HOLD;
	const struct kontend_row_record *row = (const void *)record;

	return (struct seen_object){
		.id = kontend_record_object(record),
		.waited_ns = is_row ? row->wait_ns : record_waited_ns(record),
	};
}

/*
 * Returns 0 for a wait that the shim reports, and for one whose stack sample shows that it is of a
 * type that is not wanted.
 */
static uint32_t site_of(struct kernel *kernel, const struct kontend_record *record,
			const struct kontend_key *key, const struct kontend_stack *stack)
{
	struct source_context *context = kernel->context;
	struct wait_place place = { record, key, stack };
	const struct kontend_blame *blame = kontend_record_blame(record, stack);
	struct unsampled_place copy;
	uint32_t site;

	if ((record->flags & KONTEND_FLAG_SAMPLED) && is_resident(kernel) &&
	    record->type != KONTEND_RECORD_WAITER) {
		forget_sample(&place, &copy);
		if (key->type == KONTEND_LOCK_SLEEP)
			context->open.period.blind |= CAPTURE_BLIND_UNTAUGHT;
	}
	if (kernel->has_sleeps)
		stack_samples_complete(kernel->samples, &place);
	if (!wants_type(kernel, place.key->type) || shim_waits_include(context, &place))
		return 0;
	site = names_object_site(context->names, place.record, place.key, place.stack,
				 record_waited_ns(record), record_object(record));
	return blame ? blames_apply(kernel->blames, site, place.key, blame) : site;
}

/* The last flush already gave the time of the waits that were open then. */
static void leave_out_earlier(struct stats *stats, const struct kontend_row_record *row)
{
	uint64_t ns = row->stack.offset > offsetof(struct kontend_row_record, earlier_ns) ?
			      MIN(row->earlier_ns, stats->wait_ns) :
			      0;

	stats->wait_ns -= ns;
	stats->spin_ns = MIN(stats->spin_ns, stats->wait_ns);
	stats->outside_ns += ns;
}

/* @row is named as the wait that it was made from, of which only the lock is wanted. */
static int take_hold(struct source_context *context, const struct capture_row *row)
{
	struct capture_site site = *capture_site(context->capture, row->site);
	struct capture_hold hold = { .stats = row->stats };

	if (site.type == KONTEND_LOCK_SLEEP)
		return 0;
	/* A later --wrapper can rename such a lock, by its stack. */
	if (!lock_type_in(site.type, KONTEND_APPLICATION_TYPES) ||
	    capture_lock(context->capture, site.lock)->named_by != NAMED_BY_CALLER)
		site.stack = 0;
	site.node = context_node(context);
	site.waiter = 0;
	site.context = KONTEND_CONTEXT_TASK;
	hold.site = capture_add_site(context->capture, &site);
	hold.stats.spin_ns = 0;
	return sink_hold(&context->open.sink, &hold);
}

int kernel_take_row(const struct kontend_record *record, void *data)
{
	const struct kontend_row_record *row = (const void *)record;
	struct kernel *kernel = data;
	struct source_context *context = kernel->context;
	uint64_t buckets[KONTEND_NR_BUCKETS];
	struct capture_row named;
	const uint32_t *counts;

	if (record->type != KONTEND_RECORD_ROW && record->type != KONTEND_RECORD_HOLD)
		return 0;
	if (record->flags & KONTEND_FLAG_FOLDED)
		kernel->overflowed = true;
	if (defers(kernel))
		return defer(kernel, &kernel->rows, record);
	counts = (const void *)((const char *)row + row->buckets_offset);
	named = (struct capture_row){
		.site = row->nr_buckets ? site_of(kernel, record, &row->key, &row->stack) : 0,
		.cpu = record->cpu,
		.stats.count = row->count,
		.stats.failed = row->failed,
		.stats.wait_ns = row->wait_ns,
		.stats.spin_ns = row->spin_ns,
		.stats.min_ns = row->min_ns,
		.stats.max_ns = row->max_ns,
		.stats.histogram =
			histogram_from_u32(buckets, counts, row->first_bucket, row->nr_buckets),
	};
	/* Dropped holds have neither buckets nor a site. */
	if (!named.site && row->nr_buckets)
		return 0;
	if (record->type == KONTEND_RECORD_HOLD)
		return take_hold(context, &named);
	if (!kernel->has_recorder)
		leave_out_earlier(&named.stats, row);
	else if (row->failed == row->count)
		named.site = open_holders_recall(&kernel->open_holders, named.site, row->max_ns);
	return sink_row(&context->open.sink, &named);
}

static int add_waiter(struct kernel *kernel, const struct kontend_record *record)
{
	const struct kontend_waiter_record *raw = (const void *)record;
	struct source_context *context = kernel->context;
	struct capture_waiter waiter;
	uint32_t site = 0;

	/* Without a search, this is a timed wait that ended while it was being looked at. */
	if ((record->flags & KONTEND_FLAG_UNTIMED) && !kernel->searches)
		return 0;
	if (record->type == KONTEND_RECORD_WAITER)
		site = site_of(kernel, record, &raw->key, &raw->stack);
	if (!site && record->type != KONTEND_RECORD_SLEEPER)
		return 0;
	/* Only its stack tells a sleeper's type, so the kernel could not filter by it. */
	if (!names_waiter(context->names, raw, site, &waiter) ||
	    !wants_type(kernel, capture_site(context->capture, waiter.site)->type))
		return 0;
	open_holders_place(&kernel->open_holders, &raw->key, &waiter);
	if (record->type == KONTEND_RECORD_SLEEPER || (record->flags & KONTEND_FLAG_UNTIMED))
		untimed_add(&kernel->untimed, &waiter);
	return sink_waiter(&context->open.sink, &waiter);
}

int kernel_take_waiter(const struct kontend_record *record, void *data)
{
	bool is_holder = record->type == KONTEND_RECORD_HOLDER_STACK;
	struct kernel *kernel = data;
	int err;

	if (record->type == KONTEND_RECORD_STACK_SAMPLE)
		return stack_samples_take(record, kernel->samples);
	if (defers(kernel))
		return defer(kernel, &kernel->waiters, record);
	err = is_holder ? 0 : add_waiter(kernel, record);
	open_holders_expect(&kernel->open_holders, is_holder ? record : NULL);
	return err;
}

int kernel_take_event(struct kernel *kernel, const struct kontend_record *record)
{
	const struct source_context *context = kernel->context;
	struct capture_sink *sink = context->sink;

	if (defers(kernel))
		return defer(kernel, &kernel->events, record);
	if (record->type == KONTEND_RECORD_WAIT && sink_taking(sink, wait)) {
		const struct kontend_wait_record *raw = (const void *)record;
		struct capture_wait wait =
			wait_of_record(raw, site_of(kernel, record, &raw->key, &raw->stack));

		if (wait.result && kernel->has_recorder)
			wait.site =
				open_holders_recall(&kernel->open_holders, wait.site, wait.wait_ns);
		return wait.site ? sink_wait(sink, &wait) : 0;
	}
	if (record->type == KONTEND_RECORD_LOSS) {
		const struct capture_loss loss =
			loss_of_record((const void *)record, context_node(context));

		return sink_loss(sink, &loss);
	}
	if (record_is_annotation(record))
		return annotations_emit(kernel->annotations, record, sink);
	return 0;
}
