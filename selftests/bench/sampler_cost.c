// SPDX-License-Identifier: GPL-2.0-only
/* One pass of the sampler beside /proc. In a guest where a nanosecond is an instruction. */
#include <fcntl.h>
#include <glob.h>
#include <kontend/sampler.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <time.h>

#include "guest/crowd.h"
#include "util/units.h"

#define ROUNDS 3
#define LEAST_RATIO 10
/* The most that a thread may cost among 10,000, in hundredths of what it does among 1,000. */
#define MOST_GROWTH 125
#define NAP_NS 50000

struct bench {
	struct crowd *crowd;
	struct kontend *device;
	struct kontend_reader *reader;
	struct kontend_sampler_config config;
	uint64_t threads_read;
};

static bool napping;

static int check(int result, const char *action)
{
	if (result < 0)
		errx(1, "cannot %s: %s", action, strerror(-result));
	return result;
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static struct kontend_sampler_state get_state(struct bench *bench)
{
	struct kontend_sampler_state state = { .size = sizeof(state) };

	check(kontend_get_sampler(bench->device, &state), "read the state");
	return state;
}

static int count_value(const struct kontend_sample_record *record, unsigned int bit,
		       uint64_t time_ns, int64_t value, void *count)
{
	++*(uint64_t *)count;
	return 0;
}

/* Returns what it took. */
static uint64_t read_rings(struct bench *bench)
{
	uint64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);
	const struct kontend_record *record;

	while (check(kontend_reader_next(bench->reader, KONTEND_READER_DRAIN, &record), "read")) {
		const struct kontend_sample_record *sample = (const void *)record;
		uint64_t values = 0;

		if (record->type != KONTEND_RECORD_SAMPLE)
			errx(1, "records were lost");
		kontend_sample_values(sample, count_value, &values);
		bench->threads_read += sample->scope == KONTEND_SCOPE_THREAD && values;
	}
	return read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
}

/* A new period has its first tick at once. Returns the sampler's and the reader's cost. */
static uint64_t one_pass(struct bench *bench)
{
	struct kontend_sampler_state before = get_state(bench);
	uint64_t reading = 0;

	bench->threads_read = 0;
	bench->config.flags = 0;
	bench->config.period_ns--;
	check(kontend_set_sampler(bench->device, &bench->config), "start a pass");
	do {
		usleep(5000);
		reading += read_rings(bench);
	} while (get_state(bench).passes == before.passes);
	usleep(5000);
	return reading + read_rings(bench) + get_state(bench).cpu_ns - before.cpu_ns;
}

static void start(struct bench *bench, int threads)
{
	struct kontend_config config = {
		.size = sizeof(config),
		.flags = KONTEND_CONFIG_EVENTS | KONTEND_CONFIG_NO_WAITS,
		.nr_pids = 1,
	};

	bench->crowd = crowd_start(threads);
	config.pids[0] = bench->crowd->pid;
	bench->config = (struct kontend_sampler_config){ .size = sizeof(bench->config),
							 .flags = KONTEND_SAMPLER_PAUSED,
							 .period_ns = KONTEND_MAX_PERIOD_NS };
	check(kontend_open(&bench->device), "open the device");
	check(kontend_configure(bench->device, &config), "configure");
	check(kontend_reader_open(bench->device, &bench->reader), "map the rings");
	check(kontend_set_sampler(bench->device, &bench->config), "set the sampler up");
	check(kontend_enable(bench->device), "enable");
}

static void stop(struct bench *bench)
{
	kontend_reader_close(bench->reader);
	kontend_close(bench->device);
	crowd_end(bench->crowd);
}

/* Prints the first pass, one over sleeping threads, and one after all ran, which it returns. */
static uint64_t measure(struct bench *bench, uint64_t threads)
{
	uint64_t first = one_pass(bench), still = UINT64_MAX, stirred = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t cost = one_pass(bench);

		still = MIN(still, cost);
		crowd_stir(bench->crowd);
		cost = one_pass(bench);
		stirred = MIN(stirred, cost);
		if (bench->threads_read != threads)
			errx(1, "%lu of %lu threads were read", bench->threads_read, threads);
	}
	printf("%8lu %8lu %8lu %8lu  kontend\n", threads, first / threads, still / threads,
	       stirred / threads);
	return stirred;
}

/* The fewest files that hold the same values. They are only read, and not even parsed. */
static uint64_t measure_proc(const struct crowd *crowd)
{
	uint64_t best = UINT64_MAX;
	char text[4096];
	glob_t paths;
	int *fds;

	snprintf(text, sizeof(text), "/proc/%d/task/*/{stat,sched,schedstat}", crowd->pid);
	if (glob(text, GLOB_BRACE | GLOB_NOSORT, NULL, &paths) ||
	    paths.gl_pathc != 3UL * crowd->size)
		errx(1, "cannot list %s", text);
	fds = calloc(paths.gl_pathc, sizeof(*fds));
	for (size_t i = 0; i < paths.gl_pathc; i++)
		fds[i] = open(paths.gl_pathv[i], O_RDONLY);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t begin = read_clock(CLOCK_THREAD_CPUTIME_ID), cost;

		for (size_t i = 0; i < paths.gl_pathc; i++)
			if (pread(fds[i], text, sizeof(text), 0) <= 0)
				err(1, "%s", paths.gl_pathv[i]);
		cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - begin;
		best = MIN(best, cost);
	}
	printf("%8d %8s %8lu %8lu  /proc's stat, sched and schedstat, kept open\n", crowd->size, "",
	       best / crowd->size, best / crowd->size);
	for (size_t i = 0; i < paths.gl_pathc; i++)
		close(fds[i]);
	free(fds);
	globfree(&paths);
	return best;
}

static void *nap(void *result)
{
	const struct timespec time = { .tv_nsec = NAP_NS };
	uint64_t *worst = result;

	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	while (__atomic_load_n(&napping, __ATOMIC_RELAXED)) {
		uint64_t begin = read_clock(CLOCK_MONOTONIC), late;

		nanosleep(&time, NULL);
		late = read_clock(CLOCK_MONOTONIC) - begin - NAP_NS;
		*worst = MAX(*worst, late);
	}
	return NULL;
}

/* The longest that a real-time thread waits for the only CPU during a pass. */
static uint64_t measure_delay(struct bench *bench)
{
	uint64_t worst = 0;
	pthread_t thread;

	crowd_stir(bench->crowd);
	napping = true;
	pthread_create(&thread, NULL, nap, &worst);
	usleep(1000);
	one_pass(bench);
	__atomic_store_n(&napping, false, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	return worst;
}

static bool judge(const char *title, double ratio, const char *limit, bool met)
{
	printf("%-52s %6.2f  (%s: %s)\n", title, ratio, limit, met ? "ok" : "MISSED");
	return met;
}

int main(void)
{
	uint64_t few, many, proc, delay;
	struct bench bench;
	bool met;

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 4096, 4096 });
	printf("%8s %8s %8s %8s\n", "THREADS", "FIRST", "ASLEEP", "ALL RAN");
	start(&bench, 1000);
	few = measure(&bench, 1000);
	proc = measure_proc(bench.crowd);
	stop(&bench);
	start(&bench, 10000);
	many = measure(&bench, 10000);
	delay = measure_delay(&bench);
	stop(&bench);

	printf("\nA real-time thread waited at most %lu instructions during a pass over 10,000.\n",
	       delay);
	met = judge("/proc over kontend, 1,000 threads", (double)proc / few, "at least 10",
		    few * LEAST_RATIO <= proc);
	met &= judge("a thread among 10,000 over one among 1,000", many / 10.0 / few,
		     "at most 1.25", many * 10 <= few * MOST_GROWTH);
	met &= judge("that pass over the longest wait for its CPU", (double)many / delay,
		     "at least 50", delay * 50 <= many);
	return !met;
}
