// SPDX-License-Identifier: GPL-2.0-only
/* Other tools get the stacks that they get without the module, and it gets its own beside them. */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "guest/situation.h"

#define SAMPLE_PAGES 256
#define BTF_PATH "/sys/kernel/btf/vmlinux"

struct sample {
	struct perf_event_header header;
	uint64_t count;
	uint64_t frames[];
};

/* A perf event that saves kernel stacks until its buffer is full. */
struct stack_taker {
	int fd;
	struct perf_event_mmap_page *page;
	uint64_t position;
};

static struct stack_taker take_stacks(struct perf_event_attr attributes, pid_t pid, int cpu)
{
	struct stack_taker taker = {};

	attributes.size = sizeof(attributes);
	attributes.sample_type = PERF_SAMPLE_CALLCHAIN;
	attributes.exclude_callchain_user = 1;
	taker.fd = syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	taker.page = mmap(NULL, (1 + SAMPLE_PAGES) * getpagesize(), PROT_READ | PROT_WRITE,
			  MAP_SHARED, taker.fd, 0);
	if (taker.page == MAP_FAILED)
		err(KSFT_FAIL, "opening a perf event");
	return taker;
}

static void stop_taking(struct stack_taker *taker)
{
	munmap(taker->page, (1 + SAMPLE_PAGES) * getpagesize());
	close(taker->fd);
}

static const struct sample *next_sample(struct stack_taker *taker)
{
	while (taker->position < __atomic_load_n(&taker->page->data_head, __ATOMIC_ACQUIRE)) {
		const struct sample *sample =
			(void *)((char *)taker->page + taker->page->data_offset + taker->position);

		taker->position += sample->header.size;
		if (sample->header.type == PERF_RECORD_SAMPLE)
			return sample;
	}
	return NULL;
}

/* Returns the index of @function's first frame, or the count. The first entry is no frame. */
static size_t find_frame(const struct sample *sample, const char *function)
{
	size_t i = 1;

	while (i < sample->count && !is_in_function(sample->frames[i], function))
		i++;
	return i;
}

struct chain {
	uint64_t frames[KONTEND_MAX_STACK_DEPTH];
};

/* What a lock tracer sees of one pass, from the slow path up. */
static struct chain trace_pass(unsigned int mode, uint64_t *lock)
{
	struct stack_taker taker = take_stacks(
		(struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
					  .config = tracepoint_id("lock/contention_begin"),
					  .sample_period = 1 },
		0, -1);
	const struct sample *sample;
	struct chain chain = {};
	size_t first;

	*lock = PASS_THROUGH(.mode = mode, .rounds = 1).address;
	do {
		sample = next_sample(&taker);
		if (!sample)
			errx(KSFT_FAIL, "the tracer did not see the wait");
	} while (find_frame(sample, "fixture_pass") == sample->count);
	first = find_frame(sample, HOOKED);
	memcpy(chain.frames, sample->frames + first, (sample->count - first) * sizeof(uint64_t));
	stop_taking(&taker);
	return chain;
}

TEST(a_lock_tracer_sees_the_same_stacks)
{
	static const unsigned int modes[] = { FIXTURE_PASS_QUEUED, FIXTURE_PASS_OVERTAKEN };
	/* Elsewhere a waiter that expects to be first goes through the wrapper. */
	size_t count = ON_X86 ? ARRAY_SIZE(modes) : 1;
	struct chain alone[ARRAY_SIZE(modes)];
	uint64_t lock;

	MUST(remove_module("kontend"));
	for (size_t i = 0; i < count; i++)
		alone[i] = trace_pass(modes[i], &lock);

	MUST(reload_module(""));
	for (size_t i = 0; i < count; i++) {
		struct kontend *device = START();
		struct chain beside = trace_pass(modes[i], &lock);
		struct sum sum = SUM(device, .lock = lock);

		EXPECT_TRUE(is_in_function(beside.frames[1], "fixture_pass"));
		EXPECT_EQ(memcmp(&beside, &alone[i], sizeof(beside)), 0);
		EXPECT_EQ(sum.count, 1);
		EXPECT_EQ(sum.frames[0], beside.frames[1]);
		EXPECT_EQ(sum.stats.blind, 0);
		kontend_close(device);
	}
}

static bool has_frame_of_ours(const struct sample *sample)
{
	for (size_t i = 1; i < sample->count; i++) {
		struct fixture_symbol symbol = { .address = sample->frames[i] };

		MUST(fixture_run(FIXTURE_NAME, &symbol));
		if (strstr(symbol.name, "[kontend]"))
			return true;
	}
	return false;
}

/* The waiter is its lock's first, which no tracepoint sees. */
TEST(a_profiler_sees_no_frame_of_ours_above_a_spinner)
{
	const struct sample *sample;
	struct stack_taker taker;
	unsigned int spins = 0;

	if (!ON_X86)
		SKIP(return, "a first waiter cannot be timed without a frame here");
	MUST(reload_module(""));
	taker = take_stacks((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
						      .config = PERF_COUNT_SW_CPU_CLOCK,
						      .sample_period = 10 * MS },
			    -1, DUEL_WAITER_CPU);
	while (!next_sample(&taker))
		usleep(1000);
	for (int tries = 0; tries < 10 && !spins; tries++) {
		struct kontend *device = START();
		struct duel duel;

		MUST(ioctl(taker.fd, PERF_EVENT_IOC_ENABLE, 0));
		/* This leaves the waiter's interrupts on. */
		duel = fight(REQUEST(.rounds = 3, .hold_us = 30000, .extra = 1));
		EXPECT_EQ(SUM(device, .lock = duel.waiter.request.address).count, 3);
		kontend_close(device);
		MUST(ioctl(taker.fd, PERF_EVENT_IOC_DISABLE, 0));
		while ((sample = next_sample(&taker))) {
			if (sample->count < 2 || !is_in_function(sample->frames[1], HOOKED))
				continue;
			ASSERT_FALSE(has_frame_of_ours(sample));
			spins += find_frame(sample, "fixture_wait_for_lock") < sample->count;
		}
	}
	EXPECT_GT(spins, 0);
	stop_taking(&taker);
}

/* The way that a wait takes changes under the flood. */
TEST(slow_no_wait_is_lost_as_a_tracer_comes_and_goes)
{
	struct kontend *device;
	struct witness witness;
	uint64_t lock;

	MUST(reload_module(""));
	witness_start(&witness);
	device = START();
	for (int i = 0; i < 6; i++) {
		write_file(TRACING "events/lock/contention_begin/enable", i % 2 ? "0" : "1");
		flood_await(&witness.flood);
		lock = PASS_THROUGH(.mode = FIXTURE_PASS_FIRST, .rounds = 10).address;
	}
	EXPECT_EQ(SUM(device, .lock = lock).count, 60);
	kontend_close(device);
	witness_finish(_metadata, &witness, 0);
}

/* Returns a descriptor that keeps an empty BPF program at @function's exit. */
static int attach_at_exit(const struct btf *btf, const char *function)
{
	static const struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						       { .code = BPF_JMP | BPF_EXIT } };
	struct bpf_prog_load_opts options = {
		.sz = sizeof(options),
		.expected_attach_type = BPF_TRACE_FEXIT,
		.attach_btf_id = btf__find_by_name_kind(btf, function, BTF_KIND_FUNC),
	};
	int program, link;

	program = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "GPL", return_zero,
				ARRAY_SIZE(return_zero), &options);
	link = program < 0 ? program : bpf_raw_tracepoint_open(NULL, program);
	must(link, function);
	close(program);
	return link;
}

static struct chain stack_of_duel(struct kontend *device, unsigned int type)
{
	struct duel duel = fight(REQUEST(.lock = type, .rounds = 3, .hold_us = 1000));
	struct sum sum = SUM(device, .lock = shown_address(type, duel.waiter.request.address),
			     .tid = duel.waiter.tid, .type_mask = 1U << shown_type(type));
	struct chain chain = {};

	memcpy(chain.frames, sum.frames, sum.top.stack.nr_kernel * sizeof(uint64_t));
	return chain;
}

TEST(slow_bpf_programs_at_exits_add_no_frames)
{
	static const struct {
		unsigned int type;
		const char *function;
	} cases[] = {
		{ KONTEND_LOCK_MUTEX, "mutex_lock" },
		{ KONTEND_LOCK_RWSEM_WRITE, "down_write" },
		{ KONTEND_LOCK_RWSEM_READ, "down_read" },
#ifdef __x86_64__
		{ KONTEND_LOCK_SPINLOCK, "_raw_spin_lock" },
		{ KONTEND_LOCK_SPINLOCK, "__x64_sys_ioctl" },
		{ KONTEND_LOCK_SPINLOCK, HOOKED },
#endif
	};
	struct kontend *device;
	struct btf *btf;

	if (access(BTF_PATH, F_OK))
		SKIP(return, "this kernel has no BTF to attach by");
	btf = btf__parse_raw(BTF_PATH);
	ASSERT_NE(btf, NULL);
	MUST(reload_module(""));
	device = START();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct chain alone = stack_of_duel(device, cases[i].type), beside;
		int link = attach_at_exit(btf, cases[i].function);

		beside = stack_of_duel(device, cases[i].type);
		close(link);
		EXPECT_TRUE(is_in_function(alone.frames[0], "fixture_wait_for_lock"));
		EXPECT_EQ(memcmp(&beside, &alone, sizeof(beside)), 0)
		TH_LOG("%s: the caller is %#lx", cases[i].function, beside.frames[0]);
	}
	kontend_close(device);
	btf__free(btf);
}

TEST_HARNESS_MAIN
