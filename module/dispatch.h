/* SPDX-License-Identifier: GPL-2.0-only */
/* Between the source and those who listen. Waits pass through here inside the guard. */
#ifndef KONTEND_DISPATCH_H
#define KONTEND_DISPATCH_H

#include <linux/jump_label.h>
#include <linux/rcupdate.h>

#include "recorder/sink.h"
#include "totals.h"
#include "wait.h"

#define KONTEND_MAX_LISTENERS 32

extern struct kontend_listener __rcu *kontend_listeners[KONTEND_MAX_LISTENERS];
/* For each type of lock, the slots of those who want its waits. */
extern unsigned long kontend_type_slots[KONTEND_NR_KERNEL_LOCK_TYPES];
/* The slots of those who want annotations, and whether there are any. */
extern unsigned long kontend_annotation_slots;
DECLARE_STATIC_KEY_FALSE(kontend_annotating);

int kontend_dispatch_add(struct kontend_listener *listener);
void kontend_dispatch_remove(struct kontend_listener *listener);
unsigned int kontend_dispatch_count(void);

void kontend_dispatch_describe(struct kontend_wait *wait, const struct kontend_origin *origin,
			       unsigned long slots);

/* Good until preemption is enabled. */
static __always_inline unsigned long kontend_dispatch_slots(unsigned int type)
{
	/* Pairs with the barrier in kontend_dispatch_add(). */
	return smp_load_acquire(&kontend_type_slots[type]);
}

static __always_inline void kontend_dispatch_begin(struct kontend_wait *wait,
						   const struct kontend_origin *origin,
						   unsigned long slots)
{
	wait->listeners = 0;
	wait->nr_kernel = 0;
	wait->nr_user = 0;
	if (slots)
		kontend_dispatch_describe(wait, origin, slots);
}

/* The flags are constants: the lock may be held by now, so each caller gets its own code. */
static __always_inline void kontend_dispatch_end(const struct kontend_wait *wait, bool is_spin,
						 bool urgent)
{
	unsigned int bucket = kontend_bucket(wait->record.wait_ns);
	unsigned long slots;

	kontend_totals_add(wait->totals_row, wait->record.wait_ns, bucket);

	for (slots = wait->listeners; slots; slots &= slots - 1) {
		const struct kontend_listener *listener =
			rcu_dereference_sched(kontend_listeners[__ffs(slots)]);

		/* A wait can outlast its listener, and find the slot in other hands. */
		if (unlikely(!listener || listener->epoch > wait->epoch))
			continue;
		if (is_spin)
			kontend_sink_add_spin(listener, wait, bucket, urgent);
		else
			kontend_sink_add(listener, wait, bucket);
	}
}

#endif
