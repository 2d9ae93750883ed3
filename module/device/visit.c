// SPDX-License-Identifier: GPL-2.0-only
#include "device/visit.h"

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/percpu.h>
#include <linux/smp.h>

#include "isolation.h"

#define PATIENCE_MS 4

struct visit {
	void (*function)(void *argument);
	void *argument;
	struct completion done;
};

/* A CPU that did not answer in time keeps its interrupt, and is sent no other until it has. */
struct door {
	call_single_data_t call;
	struct visit *visit; /* whoever replaces this by NULL decides whether it runs */
	int is_busy;
};

static DEFINE_PER_CPU_ALIGNED(struct door, doors);

static void answer(void *data)
{
	struct door *door = data;
	struct visit *visit = xchg(&door->visit, NULL);

	/* Pairs with the xchg() in kontend_visit(). */
	smp_store_release(&door->is_busy, 0);
	if (!visit)
		return;
	visit->function(visit->argument);
	complete(&visit->done);
}

/*
 * Run @function in an interrupt on @cpu, and sleep until it has. Returns false, and never runs it,
 * if that CPU is isolated, offline or keeps interrupts off.
 */
bool kontend_visit(unsigned int cpu, void (*function)(void *), void *argument)
{
	struct visit visit = { function, argument, COMPLETION_INITIALIZER_ONSTACK(visit.done) };
	struct door *door = per_cpu_ptr(&doors, cpu);

	if (kontend_cpu_is_isolated(cpu) || xchg(&door->is_busy, 1))
		return false;
	INIT_CSD(&door->call, answer, door);
	WRITE_ONCE(door->visit, &visit);
	if (smp_call_function_single_async(cpu, &door->call)) {
		WRITE_ONCE(door->visit, NULL);
		/* Pairs with the xchg() above. */
		smp_store_release(&door->is_busy, 0);
		return false;
	}
	if (wait_for_completion_timeout(&visit.done, msecs_to_jiffies(PATIENCE_MS) + 1))
		return true;
	if (cmpxchg(&door->visit, &visit, NULL) == &visit)
		return false;
	wait_for_completion(&visit.done);
	return true;
}

/* Nobody can begin a visit any more. */
void kontend_visit_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		while (READ_ONCE(per_cpu(doors, cpu).is_busy))
			msleep(PATIENCE_MS);
	}
	/* An interrupt's handler is an RCU reader. */
	synchronize_rcu();
}
