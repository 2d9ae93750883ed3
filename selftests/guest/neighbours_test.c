// SPDX-License-Identifier: GPL-2.0-only
/*
 * Other tracers on the same function and tracepoints. Each comes and goes under a flood of
 * waits, the module is loaded afresh beside it, and neither may lose anything.
 */
#include <linux/perf_event.h>
#include <sys/stat.h>

#include "guest/crowd.h"
#include "guest/sampling.h"
#include "guest/spin_watch.h"

/* Writes of text to files, up to one with no path. */
struct setting {
	const char *path;
	const char *text;
};

static void apply(const struct setting *setting)
{
	for (; setting->path; setting++)
		write_file(setting->path, setting->text);
}

/* clang-format off */
FIXTURE(tracer) {};

FIXTURE_VARIANT(tracer) {
	struct setting attach[4];
	struct setting detach[4];
	const char *evidence; /* in its trace */
};

FIXTURE_VARIANT_ADD(tracer, function) {
	{ { TRACING "current_tracer", "function" } },
	{ { TRACING "current_tracer", "nop" } },
	HOOKED " <-fixture_pass",
};

FIXTURE_VARIANT_ADD(tracer, function_graph) {
	{ { TRACING "current_tracer", "function_graph" } },
	{ { TRACING "current_tracer", "nop" } },
	HOOKED "()",
};

FIXTURE_VARIANT_ADD(tracer, kprobes) {
	{ { TRACING "kprobe_events", "p:beside/enter " HOOKED "\nr:beside/leave " HOOKED "\n" },
	  { TRACING "events/beside/enable", "1" } },
	{ { TRACING "events/beside/enable", "0" },
	  { TRACING "kprobe_events", "-:beside/enter\n-:beside/leave\n" } },
	"leave: (fixture_pass",
};
/* clang-format on */

/* The slow path and its caller. Matching names is slow, so once does for all. */
FIXTURE_SETUP(tracer)
{
	if (access(TRACING "buffer_size_kb", F_OK) || access(variant->attach[0].path, F_OK))
		SKIP(return, "this kernel lacks the tracer");
	write_file(TRACING "buffer_size_kb", "16");
	if (!file_has(TRACING "set_ftrace_filter", HOOKED))
		write_file(TRACING "set_ftrace_filter", HOOKED " fixture_pass*");
}

FIXTURE_TEARDOWN(tracer)
{
}

static bool traced(const char *evidence)
{
	bool found;

	write_file(TRACING "tracing_on", "0");
	found = file_has(TRACING "trace", evidence);
	write_file(TRACING "tracing_on", "1");
	return found;
}

TEST_F_TIMEOUT(tracer, shares_the_slow_path, 200)
{
	struct witness witness;

	witness_start(&witness);
	apply(variant->attach);
	witness_finish(_metadata, &witness, 0);
	EXPECT_TRUE(traced(variant->evidence));

	MUST(reload_module(""));
	expect_exact_counts(_metadata);
	witness_start(&witness);
	apply(variant->detach);
	witness_finish(_metadata, &witness, 0);
}

TEST_F_TIMEOUT(tracer, slow_shares_the_unlock_functions, 200)
{
	struct kontend *device = START(.flags = BLAMER);

	expect_holder_found(_metadata, device, WATCHABLE);
	write_file(TRACING "set_ftrace_filter", HOOKED " fixture_pass* _raw_spin_unlock up_write");
	apply(variant->attach);
	expect_holder_found(_metadata, device, WATCHABLE);
	kontend_close(device);

	device = START(.flags = BLAMER);
	expect_holder_found(_metadata, device, WATCHABLE);
	apply(variant->detach);
	write_file(TRACING "set_ftrace_filter", HOOKED " fixture_pass*");
	expect_holder_found(_metadata, device, WATCHABLE);
	kontend_close(device);
}

static int open_tracepoint(const char *name)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = PERF_TYPE_TRACEPOINT,
					      .config = tracepoint_id(name) };

	return syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

TEST(perf_and_ftrace_share_the_tracepoints)
{
	struct witness witness;
	uint64_t lock, count;
	struct sum sum;
	int events[2];

	witness_start(&witness);
	events[0] = open_tracepoint("lock/contention_begin");
	events[1] = open_tracepoint("lock/contention_end");
	write_file(TRACING "events/lock/contention_begin/enable", "1");
	lock = PASS_THROUGH(.mode = FIXTURE_PASS_PARAVIRT, .rounds = 100).address;
	sum = SUM(witness.device, .lock = lock);
	write_file(TRACING "events/lock/contention_begin/enable", "0");

	/* With a second probe, the tracepoint's iterator is on the stack too. */
	EXPECT_EQ(sum.count, 100);
	EXPECT_TRUE(is_in_function(sum.frames[0], "fixture_pass"));
	EXPECT_TRUE(traced("contention_begin"));
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		ASSERT_EQ(read(events[i], &count, sizeof(count)), sizeof(count));
		EXPECT_GE(count, 100);
		close(events[i]);
	}
	witness_finish(_metadata, &witness, 0);
}

TEST(a_live_patch_is_refused_or_shared_with)
{
	struct witness witness;

	witness_start(&witness);
	EXPECT_EQ(fixture_run(FIXTURE_OWN_SLOW_PATH, &REQUEST(.mode = 1)), -EBUSY);
	witness_finish(_metadata, &witness, 0);

	MUST(remove_module("kontend"));
	fixture(FIXTURE_OWN_SLOW_PATH, REQUEST(.mode = 1));
	MUST(reload_module(""));
	witness_start(&witness);
	EXPECT_EQ(module_info().hook, SECOND_HOOK);
	fixture(FIXTURE_OWN_SLOW_PATH, REQUEST(.mode = 0));
	witness_finish(_metadata, &witness, ON_X86 ? 0 : KONTEND_BLIND_SPINLOCKS);
}

TEST(ftrace_is_switched_off_and_on)
{
	struct witness witness;

	if (!ftrace_has_switch())
		SKIP(return, "ftrace cannot be switched off");
	MUST(reload_module(""));
	witness_start(&witness);
	write_file(FTRACE_ENABLED, "0");
	flood_await(&witness.flood);
	EXPECT_EQ(SUM(witness.device).stats.blind, BLIND_WITHOUT_FTRACE);
	write_file(FTRACE_ENABLED, "1");
	witness_finish(_metadata, &witness, BLIND_WITHOUT_FTRACE);
	expect_exact_counts(_metadata);
}

TEST(slow_ftrace_is_switched_off_under_the_watch)
{
	struct kontend *device = START(.flags = BLAMER);

	if (!ftrace_has_switch())
		SKIP(return, "ftrace cannot be switched off");
	expect_holder_found(_metadata, device, WATCHABLE);
	write_file(FTRACE_ENABLED, "0");
	kontend_close(device);
	write_file(FTRACE_ENABLED, "1");
	EXPECT_FALSE(unlocks_are_hooked());

	device = START(.flags = BLAMER);
	expect_holder_found(_metadata, device, WATCHABLE);
	kontend_close(device);
}

#define INSTANCE TRACING "instances/beside/"

/* clang-format off */
FIXTURE(sampler) {};
/* clang-format on */

FIXTURE_SETUP(sampler)
{
	if (access(TRACING "set_ftrace_filter", F_OK))
		SKIP(return, "this kernel lacks the tracer");
	ASSERT_EQ(mkdir(INSTANCE, 0700), 0);
}

FIXTURE_TEARDOWN(sampler)
{
	rmdir(INSTANCE);
}

/*
 * Passes over the crowd outlast their period, so the sampler never sleeps. A tracer that leaves
 * waits until every task has slept or reported a quiescent state.
 */
TEST_F_TIMEOUT(sampler, lets_a_tracer_leave, 200)
{
	struct crowd *crowd = crowd_start(3000);
	struct session *session;
	uint64_t missed;

	write_file(INSTANCE "set_ftrace_filter", HOOKED);
	write_file(INSTANCE "current_tracer", "function");
	session = start_session(OF_PROCESS(crowd->pid, .flags = KONTEND_CONFIG_OVERWRITE),
				RATES(.period_ns = MS));
	missed = state_of(session).missed;
	write_file(INSTANCE "current_tracer", "nop");
	EXPECT_GT(state_of(session).missed, missed);
	crowd_end(crowd);
}

TEST_HARNESS_MAIN
