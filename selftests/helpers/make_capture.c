// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes a capture with known contents, through the real writer.
 *
 * It starts at 2026-01-02 03:00:00 UTC, on the node "alpha" with 4 CPUs, and has
 * ten periods of a second. The waits of each, spread evenly over it, are:
 *
 *  lock              type      caller         waiter    count  each
 *  mm.mmap_lock      rwsem:W   vm_mmap_pgoff  db/101       10  1, 2, ... 10 ms
 *  cgroup_mutex      mutex     cgroup_lock    web/201       2  5 ms, 1 ms of it spinning
 *  dentry.d_lockref  spinlock  dput           web/201     100  2 us; two locks, all CPUs
 *  net_rx_action     spinlock  net_rx_action  a softirq     5  10 us
 *
 * That is 1,170 waits and 652,500,000 ns in all, 22,500,000 ns of it spinning.
 * db-flush/102 holds mm.mmap_lock, in I/O. db/101 holds cgroup_mutex, running; the
 * second wait for it fails. db is process 100 in /system.slice/db.service, and web
 * is process 200 in /kubepods/web, the pod shop/web-0.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/stats.h"
#include "file/writer.h"
#include "util/alloc.h"
#include "util/units.h"

#define START_WALL_SECONDS 1767322800LL
#define NODE_CPUS 4
#define TICKS 100
#define KERNEL_TEXT 0xffffffff81000000ULL
#define KERNEL_HEAP 0xffff888100000000ULL
#define BULK_SITES 500
#define HOSTILE "\"q' \\,;\n</script><b>\033[31m\033]0;x\a\t\xff\xc0\xaf"

static const char usage[] =
	"usage: make_capture [OPTION...] FILE\n"
	"  -H          hostile names: each has quotes, a newline, </script>, escapes and\n"
	"              invalid UTF-8 after it, and \"=cmd()\" before it\n"
	"  -n NODE     another machine or boot: this name, other addresses, ids and uptime\n"
	"  -s SECONDS  start this much later\n"
	"  -p PERIODS  this many periods\n"
	"  -x PERCENT  scale the waits for mm.mmap_lock; 0 leaves them out\n"
	"  -r          rows only, with no events\n"
	"  -l          the third period loses the 100 events of dentry.d_lockref\n"
	"  -L          the same, but the ring never gets to report it\n"
	"  -d          each period also drops 3 waits of 1 ms, misses 1, and is blind\n"
	"  -u          db/101 has been waiting for cgroup_mutex for 3 s at the end\n"
	"  -c          leave the file cut off, as a killed recorder does\n"
	"  -e EVENTS   instead, this many waits in all, of random lengths at 500 sites\n";

enum {
	MMAP,
	MUTEX,
	DENTRY_A,
	DENTRY_B,
	SOFTIRQ,
	NR_SITES = SOFTIRQ + 1 + BULK_SITES
};

static struct {
	bool hostile, rows_only, lossy, unreported, dropping, unfinished, cut;
	const char *node;
	uint64_t later, periods, percent, events;
} config = { .periods = 10, .percent = 100 };

static struct capture *capture;
static struct capture_sink *sink;
static uint32_t node, sites[NR_SITES];
static struct stats sums[NR_SITES][NODE_CPUS];
/* What differs from one boot to the next. */
static uint32_t shift;

static uint32_t string(const char *text)
{
	return capture_add_string(capture, text, strlen(text));
}

static uint32_t name(const char *text)
{
	char *hostile = xasprintf("=cmd()%s" HOSTILE, text);
	uint32_t id = string(config.hostile ? hostile : text);

	free(hostile);
	return id;
}

/* The functions are separated by spaces, leaf first. "main" is an application's. */
static uint32_t stack(const char *functions)
{
	char *copy = xasprintf("%s", functions), *rest = copy, *function;
	uint32_t frames[KONTEND_MAX_STACK_DEPTH];
	size_t count = 0;

	while ((function = strsep(&rest, " "))) {
		struct capture_frame frame = { .function = name(function), .offset = 0x10 };

		frame.user = !strcmp(function, "main");
		frame.object = frame.user ? name("/usr/bin/db") : 0;
		frame.address = (frame.user ? 0x400000 : KERNEL_TEXT + shift * 0x1000ULL) +
				frame.function * 0x100ULL + frame.offset;
		frames[count++] = capture_add_frame(capture, &frame);
	}
	free(copy);
	return capture_add_stack(capture, frames, count);
}

static uint32_t lock(const char *text, enum capture_named_by named_by, uint64_t number)
{
	struct capture_lock entry = { KERNEL_HEAP + (shift + number) * 0x100, name(text),
				      named_by };

	return capture_add_lock(capture, &entry);
}

static uint32_t task(const char *comm, uint32_t tid)
{
	bool db = tid < 200;
	struct capture_task entry = {
		.tid = tid + shift,
		.pid = (db ? 100 : 200) + shift,
		.comm = name(comm),
		.process_comm = name(db ? "db" : "web"),
		.cgroup = name(db ? "/system.slice/db.service" : "/kubepods/web"),
		.pod = db ? 0 : name("shop/web-0"),
	};

	return capture_add_task(capture, &entry);
}

static uint32_t add_site(struct capture_site site)
{
	site.node = node;
	return capture_add_site(capture, &site);
}

static void add_sites(void)
{
	sites[MMAP] = add_site((struct capture_site){
		.lock = lock("mm.mmap_lock", NAMED_BY_MEMBER, 1),
		.stack = stack("vm_mmap_pgoff ksys_mmap_pgoff do_syscall_64 main"),
		.waiter = task("db", 101),
		.holder = task("db-flush", 102),
		.type = KONTEND_LOCK_RWSEM_WRITE,
		.holder_state = KONTEND_HOLDER_IO,
	});
	sites[MUTEX] = add_site((struct capture_site){
		.lock = lock("cgroup_mutex", NAMED_BY_SYMBOL, 2),
		.stack = stack("cgroup_lock cgroup_procs_write vfs_write do_syscall_64"),
		.waiter = task("web", 201),
		.holder = task("db", 101),
		.type = KONTEND_LOCK_MUTEX,
		.holder_state = KONTEND_HOLDER_RUNNING,
	});
	for (int i = DENTRY_A; i <= DENTRY_B; i++)
		sites[i] = add_site((struct capture_site){
			.lock = lock("dentry.d_lockref", NAMED_BY_MEMBER, 1 + i),
			.stack = stack("dput path_put vfs_statx do_syscall_64"),
			.waiter = task("web", 201),
		});
	sites[SOFTIRQ] = add_site((struct capture_site){
		.lock = lock("net_rx_action", NAMED_BY_CALLER, 5),
		.stack = stack("net_rx_action handle_softirqs"),
		.context = KONTEND_CONTEXT_SOFTIRQ,
	});
	for (int i = 0; i < BULK_SITES && config.events; i++) {
		char *lock_name = xasprintf("lock_%d", i / 5);
		char *functions = xasprintf("caller_%d path_%d do_syscall_64", i, i % 7);

		sites[SOFTIRQ + 1 + i] = add_site((struct capture_site){
			.lock = lock(lock_name, NAMED_BY_SYMBOL, 6 + i / 5),
			.stack = stack(functions),
			.waiter = task("web", 201 + i % 16),
		});
		free(lock_name);
		free(functions);
	}
}

static void add_wait(int site, struct capture_wait wait, bool lost)
{
	static uint64_t seqs[NODE_CPUS];

	wait.site = sites[site];
	wait.seq = seqs[wait.cpu]++;
	stats_add_wait(&sums[site][wait.cpu], &wait);
	if (!lost && !config.rows_only)
		sink_wait(sink, &wait);
}

static void add_spin(int site, uint32_t cpu, uint64_t time_ns, uint64_t ns, bool lost)
{
	add_wait(site,
		 (struct capture_wait){
			 .cpu = cpu, .time_ns = time_ns, .wait_ns = ns, .spin_ns = ns },
		 lost);
}

static void add_known_waits(uint64_t start_ns, bool lossy)
{
	for (uint64_t tick = 0; tick < TICKS; tick++) {
		uint64_t now = start_ns + tick * NS_PER_SECOND / TICKS + NS_PER_MS;
		struct capture_wait wait = { .time_ns = now + 2 * NS_PER_MS };

		add_spin(DENTRY_A + tick % 2, tick % NODE_CPUS, now, 2 * NS_PER_US, lossy);
		if (tick % 20 == 10)
			add_spin(SOFTIRQ, 3, now + NS_PER_MS, 10 * NS_PER_US, false);
		if (tick % 10 == 9 && config.percent) {
			wait.wait_ns = (tick / 10 + 1) * NS_PER_MS * config.percent / 100;
			add_wait(MMAP, wait, false);
		} else if (tick % 50 == 25) {
			wait.cpu = 1;
			wait.time_ns = now + 7 * NS_PER_MS;
			wait.wait_ns = 5 * NS_PER_MS;
			wait.spin_ns = NS_PER_MS;
			wait.result = tick > 50 ? -EINTR : 0;
			add_wait(MUTEX, wait, false);
		}
	}
	if (lossy && !config.unreported)
		sink_loss(sink, &(struct capture_loss){ .node = node,
							.time_ns = start_ns + NS_PER_SECOND - 1,
							.count = TICKS });
}

static void add_random_waits(uint64_t start_ns, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++) {
		uint64_t step = NS_PER_SECOND / count, ns = 256 << random() % 10;

		add_spin(SOFTIRQ + 1 + random() % BULK_SITES, random() % NODE_CPUS,
			 start_ns + i * step + random() % step, ns + random() % ns, false);
	}
}

static void add_unfinished(uint64_t time_ns)
{
	struct capture_site site = *capture_site(capture, sites[MUTEX]);
	struct capture_waiter waiter = {
		.holder_stack = stack("schedule do_nanosleep"),
		.time_ns = time_ns,
		.wait_id = 1,
		.elapsed_ns = 3 * NS_PER_SECOND,
	};

	site.waiter = task("db", 101);
	site.holder = task("db-flush", 102);
	site.holder_state = KONTEND_HOLDER_ASLEEP;
	waiter.site = add_site(site);
	sink_waiter(sink, &waiter);
}

static void add_period(uint64_t start_ns, bool last)
{
	struct capture_period period = { node, 0, start_ns, start_ns + NS_PER_SECOND };

	if (config.dropping) {
		period.dropped_count = 3;
		period.dropped_wait_ns = 3 * NS_PER_MS;
		period.missed = 1;
		period.blind = KONTEND_BLIND_SPINLOCKS;
	}
	sink_period(sink, &period);
	for (uint32_t site = 0; site < NR_SITES; site++) {
		for (uint32_t cpu = 0; cpu < NODE_CPUS; cpu++) {
			struct capture_row row = { sites[site], cpu, sums[site][cpu] };

			if (row.stats.count)
				sink_row(sink, &row);
			stats_clear(&sums[site][cpu]);
		}
	}
	if (last && config.unfinished)
		add_unfinished(period.end_ns);
	sink_period_end(sink);
}

static int write_capture(FILE *file)
{
	int64_t wall_ns = (START_WALL_SECONDS + config.later) * NS_PER_SECOND;
	uint64_t start_ns = (1000 + shift + config.later) * NS_PER_SECOND;
	struct writer *writer;
	int error;

	capture = capture_new();
	node = capture_add_node(capture, &(struct capture_node){
						 .name = name(config.node ?: "alpha"),
						 .kernel_release = name("6.12.0-test"),
						 .nr_cpus = NODE_CPUS,
						 .hook = KONTEND_HOOK_FTRACE,
						 .wall_offset_ns = wall_ns - start_ns,
						 .cpu_model = name("Test CPU"),
						 .command = name("make_capture"),
					 });
	add_sites();
	writer = writer_new(capture, file, config.rows_only ? 0 : CAPTURE_HAS_EVENTS, wall_ns);
	sink = writer_sink(writer);
	for (uint64_t i = 0; i < config.periods; i++, start_ns += NS_PER_SECOND) {
		if (config.events)
			add_random_waits(start_ns, (config.events + i) / config.periods);
		else
			add_known_waits(start_ns, config.lossy && i == 2);
		add_period(start_ns, i == config.periods - 1);
	}
	error = config.cut ? 0 : writer_finish(writer);
	writer_free(writer);
	capture_free(capture);
	return error;
}

static bool parse_options(int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "Hn:s:p:x:rlLduce:")) != -1) {
		uint64_t number = optarg ? strtoull(optarg, NULL, 10) : 0;

		config.hostile |= option == 'H';
		config.rows_only |= option == 'r';
		config.lossy |= option == 'l' || option == 'L';
		config.unreported |= option == 'L';
		config.dropping |= option == 'd';
		config.unfinished |= option == 'u';
		config.cut |= option == 'c';
		if (option == 'n')
			config.node = optarg;
		else if (option == 's')
			config.later = number;
		else if (option == 'p')
			config.periods = number;
		else if (option == 'x')
			config.percent = number;
		else if (option == 'e')
			config.events = number;
		else if (option == '?')
			return false;
	}
	return optind == argc - 1;
}

int main(int argc, char **argv)
{
	FILE *file;

	if (!parse_options(argc, argv)) {
		fputs(usage, stderr);
		return 2;
	}
	shift = config.node ? 5000 : 0;
	file = strcmp(argv[optind], "-") ? fopen(argv[optind], "we") : stdout;
	if (!file || write_capture(file) || fclose(file)) {
		perror(argv[optind]);
		return 1;
	}
	return 0;
}
