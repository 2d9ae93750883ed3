// SPDX-License-Identifier: GPL-2.0-only
/* Spinlocks, through each hook. Runs with and without the hypervisor CPU flag. */
#include "guest/recording.h"

/* clang-format off */
FIXTURE(hook) {};

FIXTURE_VARIANT(hook) {
	const char *parameters;
	uint32_t id;
};

FIXTURE_VARIANT_ADD(hook, ftrace) { "hook=ftrace", KONTEND_HOOK_FTRACE };
FIXTURE_VARIANT_ADD(hook, kretprobe) { "hook=kretprobe", KONTEND_HOOK_KRETPROBE };
FIXTURE_VARIANT_ADD(hook, monotonic_clock) { "clock=monotonic", KONTEND_HOOK_FTRACE };
/* clang-format on */

FIXTURE_SETUP(hook)
{
	MUST(reload_module(variant->parameters));
	ASSERT_EQ(module_info().hook, variant->id);
}

FIXTURE_TEARDOWN(hook)
{
}

TEST_F(hook, two_cpus_on_one_lock)
{
	struct sum sum = expect_accurate(_metadata, REQUEST(.rounds = 100, .hold_us = 5000)).sum;

	EXPECT_EQ(sum.spin_ns, sum.wait_ns);
	EXPECT_EQ(sum.stats.blind, 0);
}

static uint64_t count_passes(unsigned int mode, unsigned int rounds)
{
	struct kontend *device = START();
	uint64_t lock = PASS_THROUGH(.mode = mode, .rounds = rounds).address;
	struct sum sum = SUM(device, .lock = lock);

	kontend_close(device);
	return sum.count;
}

TEST_F(hook, one_pass_is_one_wait)
{
	EXPECT_EQ(count_passes(FIXTURE_PASS_QUEUED, 1), 1);
	EXPECT_EQ(count_passes(FIXTURE_PASS_FIRST, 1), 1);
	EXPECT_EQ(count_passes(FIXTURE_PASS_PARAVIRT, 1), 1);
	EXPECT_EQ(count_passes(FIXTURE_PASS_QUEUED, 1000), 1000);
}

TEST(a_wait_in_an_interrupt_is_not_the_tasks)
{
	struct kontend *device;
	struct fixture_request truth;
	struct sum task, interrupt;
	uint64_t other_ns;

	MUST(reload_module(""));
	device = START();
	truth = fight(REQUEST(.rounds = 50, .hold_us = 5000, .extra = 1)).waiter.request;
	task = SUM(device, .lock = truth.address);
	interrupt = SUM(device, .lock = truth.irq_address);

	/* The interrupt took about half of the time that the fixture saw pass. */
	EXPECT_EQ(truth.irq_waits, 50);
	EXPECT_EQ(task.count, 50);
	EXPECT_EQ(interrupt.count, 50);
	other_ns = other_waits_ns(device, &task) - interrupt.wait_ns;
	EXPECT_GE(with_clock_error(task.wait_ns + other_ns), truth.sure_ns);
	EXPECT_GE(with_clock_error(interrupt.wait_ns + other_ns), truth.irq_sure_ns);
	EXPECT_LE(interrupt.wait_ns, with_clock_error(truth.irq_wait_ns));
	EXPECT_LE(task.wait_ns + interrupt.wait_ns, with_clock_error(truth.wait_ns));
	kontend_close(device);
}

static int check_context(const struct kontend_record *record, void *data)
{
	const struct kontend_row_record *row = (const void *)record;
	struct fixture_request *left = data;
	uint64_t context = (row->key.lock - left->address) / 4, shown;

	if (context > KONTEND_CONTEXT_NMI)
		return 0;
	shown = storm_reaches(context) ? context : KONTEND_CONTEXT_TASK;
	if (row->key.context != shown || !row->key.waiter.tid != !!shown ||
	    !row->key.waiter.comm[0] != !!shown)
		return -EINVAL;
	if (context == KONTEND_CONTEXT_TASK)
		left->waits -= row->count;
	else if (context == KONTEND_CONTEXT_NMI)
		left->nmi_waits -= row->count;
	else
		left->irq_waits -= row->count;
	return 0;
}

TEST(every_context_is_counted_or_missed)
{
	struct kontend_read_stats stats = { .size = sizeof(stats) };
	/* Each interrupted instruction makes a row of its own. */
	struct kontend *device = START(.table_bytes = 32 << 20);
	struct fixture_request truth, left;

	MUST(pin_thread(0, 0));
	truth = fixture(FIXTURE_STORM, REQUEST(.hold_us = 500000));
	left = truth;
	ASSERT_EQ(kontend_read_stats(device, &stats, check_context, &left), 0);

	printf("# %llu task, %llu interrupt and %llu NMI waits; %llu missed\n", truth.waits,
	       truth.irq_waits, truth.nmi_waits, stats.missed);
	EXPECT_EQ(stats.dropped_count, 0);
	EXPECT_GT(truth.irq_waits, 0);
	EXPECT_EQ(left.nmi_waits < truth.nmi_waits, storm_reaches(KONTEND_CONTEXT_NMI));
	EXPECT_EQ(left.waits, 0);
	EXPECT_EQ(left.irq_waits, 0);
	/* Only an NMI can break into the module's own work. */
	EXPECT_EQ(left.nmi_waits, stats.missed);
	kontend_close(device);
}

TEST(the_tracepoints_alone_admit_to_being_blind)
{
	struct kontend *device;

	MUST(reload_module("hook=tracepoint"));
	EXPECT_EQ(module_info().hook, KONTEND_HOOK_TRACEPOINT);
	EXPECT_EQ(count_passes(FIXTURE_PASS_FIRST, 10), 0);
	EXPECT_EQ(count_passes(FIXTURE_PASS_PARAVIRT, 10), 10);
	device = START();
	EXPECT_EQ(SUM(device).stats.blind, KONTEND_BLIND_SPINLOCKS);
	kontend_close(device);
}

TEST(a_paravirtual_guest_is_not_blind)
{
	struct kontend_info hooked, unhooked;
	struct fixture_request pretend = { .mode = 1 };

	if (fixture_run(FIXTURE_PARAVIRT, &pretend) == -EOPNOTSUPP)
		SKIP(return, "no module can choose this kernel's slow path");
	MUST(reload_module("hook=tracepoint"));
	unhooked = module_info();
	MUST(reload_module(""));
	hooked = module_info();
	EXPECT_NE(system("grep -q ^native_queued /sys/kernel/tracing/enabled_functions"), 0);
	fixture(FIXTURE_PARAVIRT, REQUEST(.mode = 0));

	EXPECT_EQ(hooked.hook, KONTEND_HOOK_PARAVIRT);
	EXPECT_EQ(unhooked.hook, KONTEND_HOOK_PARAVIRT);
	EXPECT_EQ(hooked.blind | unhooked.blind, 0);
	EXPECT_EQ(count_passes(FIXTURE_PASS_PARAVIRT, 10), 10);
}

TEST(falls_back_to_the_second_hook)
{
	MUST(reload_module("hook=tracepoint"));
	fixture(FIXTURE_OWN_SLOW_PATH, REQUEST(.mode = 1));
	EXPECT_EQ(reload_module("hook=ftrace"), -EBUSY);
	EXPECT_EQ(reload_module(""), 0);
	EXPECT_EQ(module_info().hook, SECOND_HOOK);
	EXPECT_EQ(count_passes(FIXTURE_PASS_FIRST, 10), ON_X86 ? 10 : 0);
	fixture(FIXTURE_OWN_SLOW_PATH, REQUEST(.mode = 0));
}

TEST(a_silenced_hook_is_noticed)
{
	struct kontend *device;

	if (!ftrace_has_switch())
		SKIP(return, "ftrace cannot be switched off");
	MUST(reload_module(""));
	device = START();
	write_file(FTRACE_ENABLED, "0");
	EXPECT_EQ(module_info().hook, KONTEND_HOOK_TRACEPOINT);
	EXPECT_EQ(SUM(device).stats.blind, BLIND_WITHOUT_FTRACE);
	write_file(FTRACE_ENABLED, "1");

	/* The recorder remembers until its statistics are cleared. */
	EXPECT_EQ(module_info().hook, KONTEND_HOOK_FTRACE);
	EXPECT_EQ(SUM(device, .stats.flags = KONTEND_STATS_CLEAR).stats.blind,
		  BLIND_WITHOUT_FTRACE);
	EXPECT_EQ(SUM(device).stats.blind, 0);
	kontend_close(device);
}

TEST(falls_back_to_the_tracepoints)
{
	if (!ftrace_has_switch())
		SKIP(return, "ftrace cannot be switched off");
	MUST(reload_module("hook=tracepoint"));
	write_file(FTRACE_ENABLED, "0");
	EXPECT_EQ(reload_module(""), 0);
	EXPECT_EQ(module_info().hook, KONTEND_HOOK_TRACEPOINT);
	EXPECT_EQ(count_passes(FIXTURE_PASS_PARAVIRT, 10), 10);
	MUST(reload_module("hook=tracepoint"));
	write_file(FTRACE_ENABLED, "1");
}

TEST_HARNESS_MAIN
