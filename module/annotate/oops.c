// SPDX-License-Identifier: GPL-2.0-only
/* This runs on a dying kernel, in any context: it takes no lock and allocates nothing. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "annotate/oops.h"

#include <kontend/trace.h>
#include <linux/kdebug.h>
#include <linux/nmi.h>
#include <linux/panic_notifier.h>

#include "clock.h"
#include "control/resident.h"

/* This much text still fits in one console line after escaping. */
#define MAX_TEXT_BYTES 160
#define MAX_NAME_BYTES 48

bool kontend_dump_on_oops;
module_param_named(dump_on_oops, kontend_dump_on_oops, bool, 0644);
MODULE_PARM_DESC(dump_on_oops, "Print the resident recorder's last events at an oops or a panic");

static unsigned int dump_events = 100;
module_param(dump_events, uint, 0644);
MODULE_PARM_DESC(dump_events, "With dump_on_oops: how many (default 100)");

/* What is left to print of one CPU's ring. */
struct cursor {
	const struct kontend_ring *ring;
	u64 position;
	u64 end;
};

static DEFINE_PER_CPU(struct cursor, cursors);

/* Returns the event at @cursor, or NULL. A writer may still have overwritten the oldest. */
static const struct kontend_record *peek(struct cursor *cursor)
{
	while (cursor->position < cursor->end) {
		const struct kontend_ring *ring = cursor->ring;
		const struct kontend_record *record;
		u32 offset;

		cursor->position = max(cursor->position, READ_ONCE(ring->tail));
		offset = cursor->position & ring->data_mask;
		record = ring->data + offset;
		if (cursor->position >= cursor->end || !record->size ||
		    record->size - 1 > ring->data_mask - offset)
			break;
		if (record->type != KONTEND_RECORD_PAD && record->type != KONTEND_RECORD_LOSS)
			return record;
		cursor->position += record->size;
	}
	return NULL;
}

static bool skip(struct cursor *cursor)
{
	const struct kontend_record *record = peek(cursor);

	if (record)
		cursor->position += record->size;
	return record;
}

/* Put @cursor before @ring's last @wanted events, and return how many there are. */
static u64 rewind(struct cursor *cursor, const struct kontend_ring *ring, u64 wanted)
{
	struct cursor scout;
	u64 count = 0;

	*cursor = (struct cursor){ .ring = ring };
	if (!ring->header)
		return 0;
	/* B: pairs with the writer's release of head. */
	cursor->end = smp_load_acquire(&ring->header->head);
	for (scout = *cursor; skip(&scout); count++)
		touch_nmi_watchdog();
	for (; count > wanted; count--)
		skip(cursor);
	return count;
}

static const struct kontend_record *take_oldest(void)
{
	const struct kontend_record *oldest = NULL;
	struct cursor *source = NULL;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct kontend_record *record = peek(per_cpu_ptr(&cursors, cpu));

		if (record && (!oldest || record->time < oldest->time)) {
			oldest = record;
			source = per_cpu_ptr(&cursors, cpu);
		}
	}
	if (source)
		source->position += oldest->size;
	return oldest;
}

static void print_wait(const char *lead, const struct kontend_wait_record *wait)
{
	const u64 *frames = (const void *)wait + wait->stack.offset;

	pr_crit("%s wait %llu ns for %pS in %pS\n", lead, wait->wait_ns, (void *)wait->key.lock,
		wait->stack.nr_kernel ? (void *)frames[0] : NULL);
}

static void print_annotation(const char *lead, const struct kontend_annotation *annotation)
{
	const char *name = kontend_name_text(annotation->name) ?: "message";
	const struct kontend_interval_record *interval = (const void *)annotation;
	const struct kontend_message_record *message = (const void *)annotation;
	const struct kontend_counter_record *counter = (const void *)annotation;
	const struct kontend_entry_record *entry = (const void *)annotation;
	int length = strnlen(name, MAX_NAME_BYTES);

	switch (annotation->header.type) {
	case KONTEND_RECORD_MESSAGE:
		pr_crit("%s %*pEhp %*pEhp%s\n", lead, length, name,
			min_t(int, message->text_bytes, MAX_TEXT_BYTES), message + 1,
			message->text_bytes > MAX_TEXT_BYTES ? "..." : "");
		break;
	case KONTEND_RECORD_ENTRY:
		pr_crit("%s %*pEhp key %llu data %llu\n", lead, length, name, entry->key,
			entry->data);
		break;
	case KONTEND_RECORD_CALL:
		pr_crit("%s call %*pEhp\n", lead, length, name);
		break;
	case KONTEND_RECORD_RETURN:
		pr_crit("%s return %*pEhp\n", lead, length, name);
		break;
	case KONTEND_RECORD_INTERVAL:
		pr_crit("%s interval %*pEhp %llu ns\n", lead, length, name, interval->length_ns);
		break;
	case KONTEND_RECORD_COUNTER:
		pr_crit("%s counter %*pEhp = %lld\n", lead, length, name, counter->value);
		break;
	}
}

static void print_event(const struct kontend_record *record, u64 now)
{
	u64 age_ns = kontend_clock_to_ns(kontend_clock_sub(now, record->time));
	char lead[96];

	snprintf(lead, sizeof(lead), "-%llu.%06llu cpu %u tid %u #%llu", age_ns / NSEC_PER_SEC,
		 age_ns % NSEC_PER_SEC / NSEC_PER_USEC, record->cpu, record->tid, record->seq);
	if (record->type == KONTEND_RECORD_WAIT)
		print_wait(lead, (const void *)record);
	else
		print_annotation(lead, (const void *)record);
}

/* Freeze the rings: the console is slow, and other CPUs would overwrite what it has yet to show. */
static void freeze(struct kontend_recorder *recorder, bool frozen)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		WRITE_ONCE(kontend_recorder_cpu(recorder, cpu)->ring.frozen, frozen);
}

static void print_tail(struct kontend_recorder *recorder)
{
	u64 wanted = READ_ONCE(dump_events), left = 0, now;
	const struct kontend_record *record;
	unsigned int cpu;

	freeze(recorder, true);
	for_each_possible_cpu(cpu)
		left += rewind(per_cpu_ptr(&cursors, cpu),
			       &kontend_recorder_cpu(recorder, cpu)->ring, wanted);
	now = kontend_clock_read();

	pr_crit("the last %llu events, oldest first; times are seconds before now\n",
		min(left, wanted));
	for (; left && (record = take_oldest()); left--) {
		if (left <= wanted)
			print_event(record, now);
		touch_nmi_watchdog();
	}
	pr_crit("end of events\n");
	freeze(recorder, false);
}

static void dump(void)
{
	static atomic_t dumping;
	struct kontend_recorder *recorder;

	/* An oops during a dump is this code's own, or would print the same events again. */
	if (!READ_ONCE(kontend_dump_on_oops) || atomic_xchg(&dumping, 1))
		return;
	/* The notifier chain holds RCU. */
	recorder = kontend_resident_peek();
	if (recorder && (recorder->config.flags & KONTEND_CONFIG_EVENTS))
		print_tail(recorder);
	else
		pr_crit("no events to print: the resident recorder has no rings\n");
	/* Pairs with the atomic_xchg() above, so that the next dump can reuse the cursors. */
	atomic_set_release(&dumping, 0);
}

static pid_t last_oopsed = -1;

static int died(struct notifier_block *block, unsigned long reason, void *data)
{
	if (reason == DIE_OOPS) {
		WRITE_ONCE(last_oopsed, current->pid);
		dump();
	}
	return NOTIFY_DONE;
}

/* A panic because of an oops has nothing new to show. */
static int panicked(struct notifier_block *block, unsigned long unused, void *data)
{
	if (READ_ONCE(last_oopsed) != current->pid)
		dump();
	return NOTIFY_DONE;
}

static struct notifier_block die_notifier = { .notifier_call = died };
static struct notifier_block panic_notifier = { .notifier_call = panicked };

int __init kontend_oops_init(void)
{
	int err = register_die_notifier(&die_notifier);

	if (!err)
		atomic_notifier_chain_register(&panic_notifier_list, &panic_notifier);
	return err;
}

void kontend_oops_exit(void)
{
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_notifier);
	unregister_die_notifier(&die_notifier);
}
