// SPDX-License-Identifier: GPL-2.0-only
/* How the sampler behaves: what it logs and when, the watch list, and threads that come and go. */
#include <sys/resource.h>

#include "crowd.h"
#include "sampling.h"

#define HOUR KONTEND_MAX_PERIOD_NS
#define SWITCHES "voluntary_switches"

static void await_fast_passes(struct session *session, unsigned int count)
{
	uint64_t goal = state_of(session).fast_passes + count;

	while (state_of(session).fast_passes < goal)
		usleep(2000);
	drain(session, KONTEND_READER_DRAIN);
}

TEST(logs_only_changes_each_after_the_last_unchanged_sample)
{
	pid_t pid = start_sleeper(0);
	struct session *session = start_session(OF_PROCESS(pid), RATES());
	struct history before, after;
	uint64_t quiet_ns;

	await_rest(session, pid);
	before = history_of(session, THREAD, pid, SWITCHES);
	quiet_ns = kontend_now_ns(session->device);
	await_passes(session, 5);
	EXPECT_EQ(history_of(session, THREAD, pid, SWITCHES).count, before.count);

	kill(pid, SIGUSR1);
	while (latest(session, THREAD, pid, SWITCHES) == before.last.value)
		await_passes(session, 1);
	after = history_of(session, THREAD, pid, SWITCHES);
	EXPECT_EQ(after.count, before.count + 2);
	EXPECT_TRUE(after.before_last.held);
	EXPECT_EQ(after.before_last.value, before.last.value);
	EXPECT_GT(after.before_last.time_ns, quiet_ns);
	EXPECT_EQ(after.last.value, before.last.value + 1);

	MUST(kontend_disable(session->device));
	drain(session, KONTEND_READER_DRAIN);
	after = history_of(session, THREAD, pid, "priority");
	EXPECT_EQ(after.count, 2);
	EXPECT_EQ(after.first.flags, KONTEND_SAMPLE_FIRST);
	EXPECT_EQ(after.last.flags, KONTEND_SAMPLE_CLOSING);
	EXPECT_EQ(history_of(session, SYSTEM, 0, "load_1").closings, 1);
	EXPECT_EQ(history_of(session, CPU, 0, "busy_ns").closings, 1);
	EXPECT_EQ(history_of(session, THREAD, getpid(), SWITCHES).count, 0);

	MUST(kontend_enable(session->device));
	await_passes(session, 1);
	EXPECT_EQ(history_of(session, THREAD, pid, "priority").firsts, 2);
}

/* Passes over the crowd outlast the period. */
TEST(every_tick_is_a_pass_or_is_counted_as_missed)
{
	struct session *session =
		start_session(OF_PROCESS(getpid()), RATES(.flags = KONTEND_SAMPLER_PAUSED));
	uint64_t times[4], ticks;
	struct kontend_sampler_state state;
	struct crowd *crowd = crowd_start(1500);

	session->config.period_ns = MS;
	times[0] = kontend_now_ns(session->device);
	set_flags(session, 0);
	times[1] = kontend_now_ns(session->device);
	while (state_of(session).missed < 10)
		await_passes(session, 1);
	times[2] = kontend_now_ns(session->device);
	await_passes(session, 1);
	state = state_of(session);
	times[3] = kontend_now_ns(session->device);
	pause_session(session);

	ticks = state.passes + state.missed;
	EXPECT_GE(ticks, (times[2] - times[1]) / MS);
	EXPECT_LE(ticks, (times[3] - times[0]) / MS + 1);
	EXPECT_EQ(latest(session, SYSTEM, 0, "missed_ticks"), state_of(session).missed);
	crowd_end(crowd);
}

TEST(high_frequency_and_the_watch_list_change_while_recording)
{
	pid_t target = start_sleeper(0), other = start_sleeper(0);
	struct session *session =
		start_session(OF_PROCESS(target), RATES(.period_ns = HOUR, .fast_period_ns = MS));
	struct kontend *device = session->device;
	uint64_t passes;
	size_t count;

	EXPECT_EQ(state_of(session).nr_watched, 1);
	EXPECT_EQ(state_of(session).watched[0], target);
	EXPECT_EQ(kontend_watch(device, KONTEND_WATCH_REMOVE, target), -EBUSY);
	EXPECT_EQ(kontend_watch(device, KONTEND_WATCH_REMOVE, other), -ENOENT);
	EXPECT_EQ(kontend_watch(device, KONTEND_WATCH_ADD, 0), -ESRCH);
	MUST(kontend_watch(device, KONTEND_WATCH_ADD, gettid()));
	MUST(kontend_watch(device, KONTEND_WATCH_ADD, gettid()));
	EXPECT_EQ(state_of(session).nr_watched, 2);
	EXPECT_EQ(state_of(session).fast_passes, 0);

	set_flags(session, KONTEND_SAMPLER_HIGH_FREQUENCY);
	while (history_of(session, THREAD, gettid(), SWITCHES).changes < 10)
		await_fast_passes(session, 1);
	EXPECT_LE(state_of(session).passes, 1);

	MUST(kontend_watch(device, KONTEND_WATCH_REMOVE, gettid()));
	await_fast_passes(session, 1);
	count = history_of(session, THREAD, gettid(), SWITCHES).count;
	await_fast_passes(session, 10);
	EXPECT_EQ(history_of(session, THREAD, gettid(), SWITCHES).count, count);

	set_flags(session, 0);
	passes = state_of(session).fast_passes;
	usleep(30000);
	EXPECT_EQ(state_of(session).fast_passes, passes);
}

TEST(normal_passes_skip_watched_threads)
{
	struct session *session =
		start_session(OF_PROCESS(getpid()), RATES(.flags = KONTEND_SAMPLER_HIGH_FREQUENCY,
							  .fast_period_ns = HOUR));

	await_passes(session, 5);
	EXPECT_EQ(history_of(session, THREAD, getpid(), SWITCHES).count, 1);
	EXPECT_GT(history_of(session, PROCESS, getpid(), SWITCHES).changes, 0);
	set_flags(session, 0);
	await_passes(session, 2);
	EXPECT_GT(history_of(session, THREAD, getpid(), SWITCHES).changes, 0);
}

TEST(the_watch_list_has_a_limit)
{
	struct crowd *crowd = crowd_start(KONTEND_MAX_WATCHED + 1);
	struct session *session = start_session(OF_PROCESS(crowd->pid), RATES());
	unsigned int state = counter_of(session, THREAD, "state")->bit, refused = 0;

	await_passes(session, 1);
	for (size_t i = 0; i < session->nr_samples; i++) {
		const struct sample *sample = &session->samples[i];

		if (sample->scope == THREAD && sample->bit == state &&
		    (sample->flags & KONTEND_SAMPLE_FIRST))
			refused += kontend_watch(session->device, KONTEND_WATCH_ADD, sample->id) ==
				   -ENOSPC;
	}
	EXPECT_EQ(refused, 1);
	EXPECT_EQ(state_of(session).nr_watched, KONTEND_MAX_WATCHED);
	crowd_end(crowd);
}

/* The id changes hands between two passes. */
TEST(a_reused_id_inherits_nothing)
{
	struct session *session =
		start_session(OF_PROCESS(getpid()),
			      RATES(.flags = KONTEND_SAMPLER_NOT_CALLER, .period_ns = HOUR));
	pid_t pid = start_sleeper(0);
	struct history history;

	MUST(kontend_watch(session->device, KONTEND_WATCH_ADD, pid));
	session->config.period_ns--;
	set_flags(session, session->config.flags);
	while (!history_of(session, THREAD, pid, "state").count)
		read_a_while(session);
	end_child(pid);
	ASSERT_EQ(start_sleeper(pid), pid);
	EXPECT_EQ(state_of(session).nr_watched, 0);
	EXPECT_EQ(kontend_watch(session->device, KONTEND_WATCH_REMOVE, pid), -ENOENT);

	session->config.period_ns = 10 * MS;
	set_flags(session, session->config.flags);
	await_rest(session, pid);
	history = history_of(session, THREAD, pid, "state");
	EXPECT_EQ(history.firsts, 2);
	EXPECT_EQ(history.closings, 1);
	EXPECT_EQ(history.disorders, 0);
	EXPECT_EQ(history_of(session, PROCESS, pid, "threads").firsts, 2);
	EXPECT_EQ(state_of(session).nr_watched, 0);
	EXPECT_EQ(history_of(session, PROCESS, getpid(), "threads").count, 0);
}

TEST(names_are_any_bytes)
{
	static const char name[] = "a) S (b\n\xff 1 2";
	struct session *session;

	prctl(PR_SET_NAME, name);
	session = start_session(OF_PROCESS(getpid()), RATES());
	await_passes(session, 1);
	EXPECT_STREQ(session->last_thread.comm, name);
	EXPECT_EQ(latest(session, THREAD, getpid(), "priority"), 20);
}

static void *exec_sleep(void *unused)
{
	usleep(50000);
	execlp("sleep", "sleep", "100", NULL);
	_exit(1);
}

TEST(a_thread_that_calls_exec_takes_the_process_s_id)
{
	struct session *session =
		start_session(OF_PROCESS(getpid()), RATES(.flags = KONTEND_SAMPLER_NOT_CALLER));
	pthread_t thread;
	pid_t pid = fork();

	if (!pid) {
		pthread_create(&thread, NULL, exec_sleep, NULL);
		pause();
	}
	while (strcmp(session->last_thread.comm, "sleep") != 0)
		await_passes(session, 1);
	pause_session(session);
	EXPECT_EQ(session->last_thread.tid, pid);
	EXPECT_EQ(latest(session, PROCESS, pid, "threads"), 1);
	EXPECT_EQ(history_of(session, PROCESS, pid, "threads").firsts, 1);
	end_child(pid);
}

static void *live_briefly(void *unused)
{
	usleep(random() % 3000);
	return NULL;
}

static void churn(void)
{
	pthread_t threads[8];

	for (;;) {
		for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
			pthread_create(&threads[i], NULL, live_briefly, NULL);
		for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
			pthread_join(threads[i], NULL);
	}
}

TEST(threads_and_targets_exit_mid_sample)
{
	struct session *session = start_session(OF_PROCESS(getpid()),
						RATES(.flags = KONTEND_SAMPLER_NOT_CALLER |
							       KONTEND_SAMPLER_HIGH_FREQUENCY,
						      .period_ns = 2 * MS, .fast_period_ns = MS));
	unsigned int state = counter_of(session, THREAD, "state")->bit, firsts = 0, closings = 0;

	for (int round = 0; round < 10; round++) {
		struct history history;
		struct rusage usage;
		pid_t pid = fork();

		if (!pid)
			churn();
		MUST(kontend_watch(session->device, KONTEND_WATCH_TARGET, pid));
		await_passes(session, 20);
		kill(pid, SIGKILL);
		wait4(pid, NULL, 0, &usage);
		await_passes(session, 2);
		history = history_of(session, PROCESS, pid, "minor_faults");
		EXPECT_EQ(history.last.value, usage.ru_minflt);
		EXPECT_EQ(history.closings, 1);
		EXPECT_EQ(history.decreases + history.disorders, 0);
		EXPECT_EQ(history_of(session, PROCESS, pid, "run_queue_ns").decreases, 0);
	}
	for (size_t i = 0; i < session->nr_samples; i++) {
		const struct sample *sample = &session->samples[i];

		if (sample->scope == THREAD && sample->bit == state && !sample->held) {
			firsts += !!(sample->flags & KONTEND_SAMPLE_FIRST);
			closings += !!(sample->flags & KONTEND_SAMPLE_CLOSING);
		}
	}
	EXPECT_GT(firsts, 10);
	EXPECT_EQ(closings, firsts);
	EXPECT_EQ(state_of(session).nr_threads, 0);
}

static size_t count_threads(struct session *session, uint8_t flags)
{
	unsigned int bit = counter_of(session, THREAD, "priority")->bit;
	size_t count = 0;

	for (size_t i = 0; i < session->nr_samples; i++)
		count += session->samples[i].scope == THREAD && session->samples[i].bit == bit &&
			 (session->samples[i].flags & flags);
	return count;
}

/* Only a fixture can have more time. */
FIXTURE(many)
{
	struct crowd *crowd;
};

FIXTURE_SETUP(many)
{
	self->crowd = crowd_start(10000);
}

FIXTURE_TEARDOWN(many)
{
}

TEST_F_TIMEOUT(many, slow_ten_thousand_threads_fit_through_a_default_ring, 600)
{
	struct crowd *crowd = self->crowd;
	struct session *session =
		start_session(OF_PROCESS(crowd->pid),
			      RATES(.flags = KONTEND_SAMPLER_HIGH_FREQUENCY, .period_ns = HOUR));

	while (!state_of(session).passes)
		read_a_while(session);
	/* The one normal pass let high-frequency ticks in. */
	EXPECT_GT(state_of(session).fast_passes, 2);
	pause_session(session);
	EXPECT_EQ(count_threads(session, KONTEND_SAMPLE_FIRST), 10000);
	EXPECT_EQ(count_threads(session, KONTEND_SAMPLE_CLOSING), 10000);
	EXPECT_EQ(latest(session, PROCESS, crowd->pid, "threads"), 10000);
	EXPECT_EQ(session->lost, 0);

	/* They all exit while passes run. */
	session->config.period_ns = 100 * MS;
	set_flags(session, 0);
	kill(crowd->pid, SIGKILL);
	while (!waitpid(crowd->pid, NULL, WNOHANG))
		read_a_while(session);
	await_passes(session, 1);
	EXPECT_EQ(state_of(session).nr_threads, 0);
	EXPECT_EQ(latest(session, PROCESS, crowd->pid, "threads"), 0);
}

TEST(what_a_full_ring_dropped_is_written_later)
{
	struct crowd *crowd = crowd_start(200);
	struct session *session = start_session(OF_PROCESS(crowd->pid, .ring_bytes = 1), RATES());

	while (!state_of(session).undelivered)
		usleep(20000);
	await_passes(session, 3);
	EXPECT_EQ(count_threads(session, KONTEND_SAMPLE_FIRST), 200);
	MUST(kontend_disable(session->device));
	drain(session, KONTEND_READER_DRAIN);
	EXPECT_EQ(session->lost, state_of(session).undelivered);
	crowd_end(crowd);
}

TEST(a_snapshot_of_an_overwritten_ring_has_every_counter)
{
	pid_t pid = start_sleeper(0);
	struct session *session = start_session(
		OF_PROCESS(pid, .ring_bytes = 16384, .cpu_mask = { 1 },
			   .flags = KONTEND_CONFIG_OVERWRITE | KONTEND_CONFIG_CPU_FILTER),
		RATES(.period_ns = 2 * MS, .repeat_ns = HOUR));
	struct kontend_accounts accounts = { .size = sizeof(accounts) };

	MUST(kontend_watch(session->device, KONTEND_WATCH_ADD, gettid()));
	do {
		usleep(1000);
		MUST(kontend_reader_accounts(session->reader, KONTEND_ALL_CPUS, &accounts));
	} while (accounts.written < 600);
	drain(session, KONTEND_READER_DRAIN);
	EXPECT_GT(session->lost, 0);
	for (size_t i = 0; i < session->nr_counters; i++) {
		const struct kontend_counter_info *counter = &session->counters[i];
		struct history history = history_of(session, counter->scope,
						    counter->scope <= PROCESS ? pid : 0,
						    counter->name);

		EXPECT_EQ(!history.count, !!counter->absent[0]) TH_LOG("%s", counter->name);
		EXPECT_EQ(history.firsts, 0);
	}
	EXPECT_EQ(history_of(session, CPU, 1, "busy_ns").count, 0);
}

TEST(ids_are_those_of_the_opener_s_namespace)
{
	int status;

	ASSERT_EQ(unshare(CLONE_NEWPID), 0);
	if (!fork()) {
		struct session *session = start_session((struct kontend_config){ 0 }, RATES());
		pid_t pid;

		/* Processes are sampled in the order in which they were found. */
		await_passes(session, 1);
		pid = start_sleeper(0);
		MUST(kontend_watch(session->device, KONTEND_WATCH_ADD, pid));
		pause_session(session);
		_exit(pid != 2 || count_threads(session, KONTEND_SAMPLE_FIRST) != 2 ||
		      latest(session, PROCESS, 1, "threads") != 1 || session->last_thread.pid != 2);
	}
	wait(&status);
	EXPECT_EQ(status, 0);
}

TEST(bad_requests_are_refused)
{
	struct kontend_sampler_config config = { .size = sizeof(config) };
	struct kontend_sampler_state state = { .size = sizeof(state) };
	struct kontend *device = START(.flags = KONTEND_CONFIG_EVENTS);

	EXPECT_TRUE(module_info().features & KONTEND_FEATURE_SAMPLER);
	EXPECT_EQ(kontend_set_sampler(open_device(), &config), -ENXIO);
	EXPECT_EQ(kontend_set_sampler(START(), &config), -ENODATA);
	EXPECT_EQ(kontend_get_sampler(device, &state), -ENODATA);
	EXPECT_EQ(kontend_watch(device, KONTEND_WATCH_ADD, 1), -ENODATA);
	EXPECT_EQ(kontend_set_sampler(device, &(typeof(config)){ sizeof(config), 1U << 31 }),
		  -EINVAL);
	EXPECT_EQ(kontend_set_sampler(device, &(typeof(config)){ sizeof(config), 0, 0, MS - 1 }),
		  -EINVAL);
	EXPECT_EQ(kontend_set_sampler(device, &(typeof(config)){ sizeof(config), 0, HOUR + 1 }),
		  -EINVAL);

	MUST(kontend_set_sampler(device, &config));
	MUST(kontend_get_sampler(device, &state));
	EXPECT_EQ(state.period_ns, 50 * MS);
	EXPECT_EQ(state.fast_period_ns, 7 * MS);
	EXPECT_EQ(kontend_watch(device, KONTEND_WATCH_TARGET + 1, 1), -EINVAL);
	config.flags = KONTEND_SAMPLER_NOT_CALLER;
	EXPECT_EQ(kontend_set_sampler(device, &config), -EINVAL);
}

TEST_HARNESS_MAIN
