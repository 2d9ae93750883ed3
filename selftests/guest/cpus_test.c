// SPDX-License-Identifier: GPL-2.0-only
/*
 * CPUs go on and off under a flood of waits. It uses up to four, however many are online
 * or possible at boot, and leaves a gap in the list where there are more than two.
 */
#include "guest/situation.h"

#define CPUS "/sys/devices/system/cpu/"
#define STAT "$BUILD/kontend stat --csv --by cpu --lock fixture_free_lock"
#define PASS_ON_LAST "taskset -c $LAST $BUILD/selftests/helpers/contend pass -n 77"

static bool set_online(int cpu, bool online)
{
	char path[64];

	snprintf(path, sizeof(path), CPUS "cpu%d/online", cpu);
	if (access(path, F_OK))
		return false;
	write_file(path, online ? "1" : "0");
	return true;
}

FIXTURE(cpus)
{
	int last;
};

/* The module is loaded with all but the first CPU offline. */
FIXTURE_SETUP(cpus)
{
	while (self->last + 1 < FLOOD_CPUS && set_online(self->last + 1, false))
		self->last++;
	ASSERT_GT(self->last, 0);
	MUST(reload_module("resident=1 resident_ring_kb=64"));
}

FIXTURE_TEARDOWN(cpus)
{
	for (int cpu = 1; cpu <= self->last; cpu++)
		set_online(cpu, true);
}

static void expect_counted_on(struct __test_metadata *_metadata, int cpu)
{
	struct actor passer = { FIXTURE_PASS, { .rounds = 10 }, "passer", cpu };
	struct kontend *device =
		START(.flags = KONTEND_CONFIG_CPU_FILTER, .cpu_mask = { 1ULL << cpu });
	struct sum sum;

	MUST(actor_start(&passer));
	MUST(actor_join(&passer));
	sum = SUM(device, .lock = passer.request.address);
	EXPECT_EQ(sum.count, 10);
	EXPECT_EQ(sum.top.header.cpu, cpu);
	kontend_close(device);
}

static uint64_t sampler_passes(struct kontend *device)
{
	struct kontend_sampler_state state = { .size = sizeof(state) };

	MUST(ioctl(kontend_fd(device), KONTEND_IOC_GET_SAMPLER, &state) ? -errno : 0);
	return state.passes;
}

static void *read_all_along(void *stop)
{
	struct kontend *device = open_device();

	MUST(kontend_resident_attach(device));
	while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED)) {
		SUM(device, .stats.flags = KONTEND_STATS_CLEAR);
		usleep(10000);
	}
	kontend_close(device);
	return NULL;
}

/* Hundreds of offline CPUs share so little memory that their tables would fold the flood's rows. */
static void start_witness(struct witness *witness, int last)
{
	for (int cpu = 1; cpu <= last && module_info().nr_cpus > FLOOD_CPUS; cpu++)
		set_online(cpu, true);
	witness_start(witness);
	for (int cpu = 1; cpu <= last; cpu++)
		set_online(cpu, false);
}

TEST_F_TIMEOUT(cpus, come_and_go_while_recording_and_sampling, 200)
{
	struct kontend *sampled = start_sampler(0);
	struct witness witness;
	bool stop = false;
	pthread_t reader;

	start_witness(&witness, self->last);
	MUST(-pthread_create(&reader, NULL, read_all_along, &stop));
	/* The last comes first, so that those below it are a gap. */
	for (int round = 0; round < 2; round++) {
		for (int cpu = self->last; cpu > 0; cpu--) {
			uint64_t passes;

			set_online(cpu, true);
			expect_counted_on(_metadata, cpu);
			flood_await(&witness.flood);
			set_online(cpu, false);
			for (passes = sampler_passes(sampled);
			     sampler_passes(sampled) < passes + 2;)
				usleep(5000);
		}
	}
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	MUST(-pthread_join(reader, NULL));
	witness_finish(_metadata, &witness, 0);
	EXPECT_GT(expect_balanced(_metadata, sampled), 0);
	kontend_close(sampled);

	/* The command, with the gap. */
	set_online(self->last, true);
	setenv("LAST", (char[]){ (char)('0' + self->last), 0 }, 1);
	EXPECT_EQ(system(STAT " -- " PASS_ON_LAST " | grep -q ^$LAST,spinlock,77,"), 0);
}

TEST_HARNESS_MAIN
