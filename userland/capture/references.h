/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one list of the fields that hold dictionary ids. Whatever moves entries or items between
 * dictionaries calls these, and its @visit replaces each id.
 */
#ifndef CAPTURE_REFERENCES_H
#define CAPTURE_REFERENCES_H

#include "capture/stream.h"

typedef void id_visitor(void *data, enum capture_kind kind, uint32_t *id);

/* @entry is one of @kind, and has @size bytes. */
static inline void entry_visit_ids(enum capture_kind kind, void *entry, size_t size,
				   id_visitor *visit, void *data)
{
	struct capture_node *node = entry;
	struct capture_frame *frame = entry;
	struct capture_lock *lock = entry;
	struct capture_task *task = entry;
	struct capture_site *site = entry;
	uint32_t *frames = entry;

	switch (kind) {
	case CAPTURE_NODE:
		visit(data, CAPTURE_STRING, &node->name);
		visit(data, CAPTURE_STRING, &node->kernel_release);
		visit(data, CAPTURE_STRING, &node->cpu_model);
		visit(data, CAPTURE_STRING, &node->command);
		visit(data, CAPTURE_STRING, &node->worker_type);
		visit(data, CAPTURE_STRING, &node->tag);
		break;
	case CAPTURE_FRAME:
		visit(data, CAPTURE_STRING, &frame->function);
		visit(data, CAPTURE_STRING, &frame->object);
		visit(data, CAPTURE_STRING, &frame->file);
		break;
	case CAPTURE_STACK:
		for (size_t i = 0; i < size / sizeof(*frames); i++)
			visit(data, CAPTURE_FRAME, &frames[i]);
		break;
	case CAPTURE_LOCK:
		visit(data, CAPTURE_STRING, &lock->name);
		visit(data, CAPTURE_STRING, &lock->object);
		break;
	case CAPTURE_TASK:
		visit(data, CAPTURE_STRING, &task->comm);
		visit(data, CAPTURE_STRING, &task->process_comm);
		visit(data, CAPTURE_STRING, &task->cgroup);
		visit(data, CAPTURE_STRING, &task->pod);
		visit(data, CAPTURE_STRING, &task->ancestors);
		break;
	case CAPTURE_SITE:
		visit(data, CAPTURE_NODE, &site->node);
		visit(data, CAPTURE_LOCK, &site->lock);
		visit(data, CAPTURE_STACK, &site->stack);
		visit(data, CAPTURE_TASK, &site->waiter);
		visit(data, CAPTURE_TASK, &site->holder);
		visit(data, CAPTURE_STACK, &site->holder_stack);
		visit(data, CAPTURE_SITE, &site->holder_wait);
		visit(data, CAPTURE_STRING, &site->throttled_by);
		visit(data, CAPTURE_STRING, &site->interval);
		visit(data, CAPTURE_STRING, &site->holder_interval);
		break;
	default:
		break;
	}
}

static inline void wait_visit_ids(struct capture_wait *wait, id_visitor *visit, void *data)
{
	visit(data, CAPTURE_SITE, &wait->site);
}

static inline void loss_visit_ids(struct capture_loss *loss, id_visitor *visit, void *data)
{
	visit(data, CAPTURE_NODE, &loss->node);
	visit(data, CAPTURE_TASK, &loss->task);
}

static inline void period_visit_ids(struct capture_period *period, id_visitor *visit, void *data)
{
	visit(data, CAPTURE_NODE, &period->node);
	visit(data, CAPTURE_STRING, &period->threads.filter);
}

static inline void row_visit_ids(struct capture_row *row, id_visitor *visit, void *data)
{
	visit(data, CAPTURE_SITE, &row->site);
}

static inline void hold_visit_ids(struct capture_hold *hold, id_visitor *visit, void *data)
{
	visit(data, CAPTURE_SITE, &hold->site);
}

static inline void waiter_visit_ids(struct capture_waiter *waiter, id_visitor *visit, void *data)
{
	visit(data, CAPTURE_SITE, &waiter->site);
	visit(data, CAPTURE_STACK, &waiter->holder_stack);
}

static inline void annotation_visit_ids(struct capture_annotation *annotation, id_visitor *visit,
					void *data)
{
	visit(data, CAPTURE_NODE, &annotation->node);
	visit(data, CAPTURE_TASK, &annotation->task);
	visit(data, CAPTURE_STRING, &annotation->name);
}

static inline void timer_visit_ids(struct capture_timer *timer, id_visitor *visit, void *data)
{
	visit(data, CAPTURE_NODE, &timer->node);
	visit(data, CAPTURE_TASK, &timer->task);
	visit(data, CAPTURE_STRING, &timer->owner);
	visit(data, CAPTURE_STRING, &timer->name);
	visit(data, CAPTURE_STRING, &timer->description);
}

static inline void counter_visit_ids(struct capture_counter *counter, id_visitor *visit, void *data)
{
	visit(data, CAPTURE_NODE, &counter->node);
	visit(data, CAPTURE_STRING, &counter->name);
	visit(data, CAPTURE_STRING, &counter->absent);
}

static inline void sample_visit_ids(struct capture_sample *sample, id_visitor *visit, void *data)
{
	visit(data, CAPTURE_NODE, &sample->node);
	visit(data, CAPTURE_STRING, &sample->name);
	if (sample->scope == SCOPE_THREAD || sample->scope == SCOPE_PROCESS)
		visit(data, CAPTURE_TASK, &sample->subject);
	else if (sample->scope == SCOPE_CGROUP)
		visit(data, CAPTURE_STRING, &sample->subject);
	else
		sample->subject = 0;
}

#endif
