// SPDX-License-Identifier: GPL-2.0-only
/* The filters that the module applies, and process ids across namespaces. */
#include <sys/stat.h>

#include "guest/recording.h"

#define CGROUP "/sys/fs/cgroup/kontend-filter"

/* Waits on the fixture's free lock since the last call. */
static uint64_t passes_seen(struct kontend *device)
{
	uint64_t lock = PASS_THROUGH(.rounds = 0).address;

	return SUM(device, .lock = lock, .stats.flags = KONTEND_STATS_CLEAR).count;
}

static void pass_in_thread(unsigned int rounds)
{
	struct actor passer = { FIXTURE_PASS, { .rounds = rounds }, "passer", -1 };

	MUST(actor_start(&passer));
	MUST(actor_join(&passer));
}

/* A child that stops itself, and passes once it is continued. */
static pid_t fork_passer(unsigned int rounds)
{
	pid_t child = fork();

	if (!child) {
		raise(SIGSTOP);
		PASS_THROUGH(.rounds = rounds);
		_exit(0);
	}
	waitpid(child, NULL, WUNTRACED);
	return child;
}

static void finish_passer(pid_t child)
{
	kill(child, SIGCONT);
	waitpid(child, NULL, 0);
}

TEST(a_process_with_its_later_threads_and_descendants)
{
	pid_t earlier = fork_passer(1000), child;
	struct kontend *device = START(.nr_pids = 1, .pids = { getpid() });

	finish_passer(earlier);
	PASS_THROUGH(.rounds = 1);
	pass_in_thread(10);
	child = fork();
	if (!child) {
		finish_passer(fork_passer(100));
		_exit(0);
	}
	waitpid(child, NULL, 0);
	EXPECT_EQ(passes_seen(device), 111);
	kontend_close(device);
}

TEST(existing_descendants_on_request)
{
	pid_t outsider = fork_passer(100), parent = fork();
	struct kontend *device;

	if (!parent) {
		pid_t child = fork();

		if (!child) {
			pid_t grandchild = fork_passer(10);

			raise(SIGSTOP);
			finish_passer(grandchild);
			PASS_THROUGH(.rounds = 1);
			_exit(0);
		}
		waitpid(child, NULL, WUNTRACED);
		raise(SIGSTOP);
		finish_passer(child);
		_exit(0);
	}
	waitpid(parent, NULL, WUNTRACED);
	device = START(.flags = KONTEND_CONFIG_DESCENDANTS, .nr_pids = 1, .pids = { parent });
	finish_passer(outsider);
	finish_passer(parent);
	EXPECT_EQ(passes_seen(device), 11);
	kontend_close(device);
}

TEST(a_reused_id_is_not_followed)
{
	pid_t target = fork_passer(1), reuser;
	struct kontend *device =
		START(.nr_pids = 1, .pids = { target }, .nr_tids = 1, .tids = { target });
	char last[16];

	finish_passer(target);
	snprintf(last, sizeof(last), "%d", target - 1);
	write_file("/proc/sys/kernel/ns_last_pid", last);
	reuser = fork_passer(10);
	finish_passer(reuser);
	EXPECT_EQ(reuser, target);
	EXPECT_EQ(passes_seen(device), 1);
	kontend_close(device);
}

TEST(one_thread)
{
	struct kontend *device = START(.nr_tids = 1, .tids = { gettid() });

	PASS_THROUGH(.rounds = 1);
	pass_in_thread(10);
	EXPECT_EQ(passes_seen(device), 1);
	kontend_close(device);
}

static uint64_t make_cgroup(const char *path)
{
	struct stat status;

	if (mkdir(path, 0755) || stat(path, &status))
		err(KSFT_FAIL, "%s", path);
	return status.st_ino;
}

TEST(a_cgroup_subtree)
{
	struct kontend *device = START(.cgroup_id = make_cgroup(CGROUP));
	uint64_t inner = make_cgroup(CGROUP "/inner"), lock;

	PASS_THROUGH(.rounds = 100);
	write_file(CGROUP "/inner/cgroup.procs", "0");
	lock = PASS_THROUGH(.rounds = 1).address;
	EXPECT_EQ(SUM(device, .lock = lock).top.key.waiter.cgroup_id, inner);
	write_file(CGROUP "/cgroup.procs", "0");
	PASS_THROUGH(.rounds = 10);
	write_file("/sys/fs/cgroup/cgroup.procs", "0");
	EXPECT_EQ(passes_seen(device), 11);
	EXPECT_EQ(rmdir(CGROUP "/inner"), 0);
	EXPECT_EQ(rmdir(CGROUP), 0);
	kontend_close(device);
}

TEST(cpus)
{
	struct kontend *device = START(.flags = KONTEND_CONFIG_CPU_FILTER, .cpu_mask = { 1 << 1 });

	MUST(pin_thread(0, 0));
	PASS_THROUGH(.rounds = 10);
	MUST(pin_thread(0, 1));
	PASS_THROUGH(.rounds = 1);
	EXPECT_EQ(passes_seen(device), 1);
	kontend_close(device);
}

struct lengths {
	uint64_t all, long_enough, timeouts;
};

static struct lengths count_own_events(struct kontend_reader *reader, struct lengths lengths)
{
	const struct kontend_record *record;

	while (kontend_reader_next(reader, KONTEND_READER_DRAIN, &record) > 0) {
		const struct kontend_wait_record *wait = (const void *)record;

		lengths.all++;
		lengths.long_enough += wait->wait_ns >= 250 * MS;
	}
	return lengths;
}

/* The host decides how long a wait really lasts, so a recorder without a minimum says. */
TEST(lock_type_and_minimum_wait)
{
	struct kontend *by_type = START(.type_mask = 1 << KONTEND_LOCK_SEMAPHORE);
	struct kontend *by_time = START(.min_wait_ns = 250 * MS);
	struct kontend *witness =
		START(.flags = KONTEND_CONFIG_EVENTS, .nr_tids = 1, .tids = { gettid() });
	struct lengths lengths = {};
	struct kontend_reader *reader;

	MUST(kontend_reader_open(witness, &reader));
	PASS_THROUGH(.rounds = 10);
	for (; !lengths.long_enough; lengths.timeouts += 2) {
		fixture(FIXTURE_TIME_OUT, REQUEST(.hold_us = 1000));
		fixture(FIXTURE_TIME_OUT, REQUEST(.hold_us = 300000));
		lengths = count_own_events(reader, lengths);
	}
	EXPECT_GT(lengths.all, lengths.long_enough);
	EXPECT_EQ(SUM(by_type, .tid = gettid()).count, lengths.timeouts);
	EXPECT_EQ(SUM(by_time, .tid = gettid()).count, lengths.long_enough);
	EXPECT_GE(SUM(by_time).min_ns, 250 * MS);
	kontend_reader_close(reader);
	kontend_close(witness);
	kontend_close(by_type);
	kontend_close(by_time);
}

TEST(a_task_filter_leaves_out_interrupts)
{
	struct kontend *device = START(.nr_tids = 1, .tids = { gettid() });
	struct fixture_request storm;

	MUST(pin_thread(0, 0));
	storm = fixture(FIXTURE_STORM, REQUEST(.hold_us = 100000));
	EXPECT_GT(storm.irq_waits, 0);
	EXPECT_EQ(SUM(device, .lock = storm.address).count, storm.waits);
	EXPECT_EQ(SUM(device).count, SUM(device, .tid = gettid()).count);
	kontend_close(device);
}

/* As process 1 of a new namespace. */
static void look_from_inside(struct __test_metadata *_metadata)
{
	struct kontend *all = START(), *own = START(.nr_pids = 1, .pids = { 1 });
	struct kontend *resident = open_device();
	struct duel duel = fight(REQUEST(.lock = KONTEND_LOCK_MUTEX, .rounds = 5, .hold_us = 1000));
	struct sum sum = SUM(own, .lock = duel.waiter.request.address, .tid = duel.waiter.tid,
			     .type_mask = MUTEXES);
	uint64_t lock = PASS_THROUGH(.rounds = 3).address;

	MUST(kontend_resident_attach(resident));
	ASSERT_EQ(getpid(), 1);
	ASSERT_EQ(sum.count, 5);
	ASSERT_EQ(sum.top.key.waiter.pid, 1);
	ASSERT_EQ(sum.top.key.holder.tid, duel.holder.tid);
	ASSERT_EQ(SUM(all, .lock = lock, .tid = 1).count, 3);
	ASSERT_EQ(SUM(resident, .lock = lock, .tid = 1).count, 3);
}

TEST(ids_are_those_of_the_callers_namespace)
{
	struct kontend_config config = { .size = sizeof(config), .flags = KONTEND_CONFIG_STATS };
	struct kontend *outside = START();
	int status;
	pid_t child;

	MUST(kontend_resident_enable(outside, &config));
	ASSERT_EQ(unshare(CLONE_NEWPID), 0);
	child = fork();
	if (!child) {
		look_from_inside(_metadata);
		_exit(0);
	}
	waitpid(child, &status, 0);
	EXPECT_EQ(status, 0);
	EXPECT_EQ(SUM(outside, .lock = PASS_THROUGH(.rounds = 0).address, .tid = child).count, 3);
	kontend_close(outside);
}

TEST_HARNESS_MAIN
