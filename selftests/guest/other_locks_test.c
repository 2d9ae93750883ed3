// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's locks that no tracepoint reports, and sleeps that look like them and are none. In
 * each scene one thread keeps something until a signal, and another waits for it once.
 */
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "guest/sleeping.h"

#define DIRECTORY "/run/vm/tmp/"
#define SEMAPHORE 2
#define HIGH_FD 900

struct play;

struct scene {
	const char *name;
	unsigned int type;
	const char *sleeps_in; /* a function on the waiter's stack, or a part of its name */
	void (*keep)(struct play *play);
	void (*wait)(struct play *play);
	unsigned int detail; /* the fixture's object, or the command that locks the file */
	bool in_one_process;
};

/* A run of a scene, in memory that all of its processes share. */
struct play {
	const struct scene *scene;
	pid_t keeper, waiter, waiting_process;
	int cue[2];
	int fd;
	int semaphores;
	char *mapping;
	bool is_kept;
	uint64_t address; /* the fixture's, for the lock */
	uint64_t inner_ns, outer_ns;
};

static void keep_object(struct play *play)
{
	play->is_kept = true;
	play->address =
		fixture(FIXTURE_KEEP, REQUEST(.lock = play->scene->detail, .index = play->fd))
			.address;
}

static void await_object(struct play *play)
{
	fixture(FIXTURE_AWAIT, REQUEST(.lock = play->scene->detail));
}

static void keep_nothing(struct play *play)
{
	play->is_kept = true;
	pause();
}

static void keep_socket(struct play *play)
{
	play->fd = SYSTEM(socket(AF_INET, SOCK_STREAM, 0));
	keep_object(play);
}

static void use_socket(struct play *play)
{
	SYSTEM(listen(play->fd, 1));
}

static void grow_table(struct play *play)
{
	SYSTEM(dup2(play->cue[0], HIGH_FD));
}

static void lock_file(struct play *play)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), DIRECTORY "%s", play->scene->name);
	fd = SYSTEM(open(path, O_RDWR | O_CREAT, 0600));
	if (play->scene->detail == LOCK_EX)
		SYSTEM(flock(fd, LOCK_EX));
	else
		SYSTEM(fcntl(fd, play->scene->detail, &(struct flock){ .l_type = F_WRLCK }));
}

static void keep_file(struct play *play)
{
	lock_file(play);
	keep_nothing(play);
}

static void change_semaphore(const struct play *play, short change)
{
	SYSTEM(semop(play->semaphores, &(struct sembuf){ SEMAPHORE, change }, 1));
}

static void keep_semaphore(struct play *play)
{
	play->semaphores = SYSTEM(semget(IPC_PRIVATE, SEMAPHORE + 1, 0600));
	keep_nothing(play);
	change_semaphore(play, 1);
}

static void take_semaphore(struct play *play)
{
	change_semaphore(play, -1);
	SYSTEM(semctl(play->semaphores, 0, IPC_RMID));
}

static void keep_vma(struct play *play)
{
	play->mapping = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(FIXTURE_DEVICE, O_RDONLY), 0);
	play->is_kept = true;
	play->fd = (unsigned char)*play->mapping;
}

static void change_vma(struct play *play)
{
	SYSTEM(mprotect(play->mapping, 1, PROT_READ | PROT_WRITE));
}

/* The file system is on a loop device, and cannot commit while the file behind that is locked. */
static void keep_journal(struct play *play)
{
	play->fd = SYSTEM(open(DIRECTORY "image", O_RDONLY));
	SYSTEM(mkdir(DIRECTORY "disk/new", 0700));
	keep_object(play);
}

static void commit_journal(struct play *play)
{
	SYSTEM(fsync(open(DIRECTORY "disk/new", O_RDONLY)));
	SYSTEM(rmdir(DIRECTORY "disk/new"));
}

static void keep_pipe(struct play *play)
{
	keep_nothing(play);
	SYSTEM(write(play->cue[1], "", 1));
}

static void read_pipe(struct play *play)
{
	char byte;

	SYSTEM(read(play->cue[0], &byte, 1));
}

static void keep_timer(struct play *play)
{
	keep_nothing(play);
	SYSTEM(kill(play->waiter, SIGUSR1));
}

static void await_timer(struct play *play)
{
	sleep(3600);
}

#define NO_LOCK KONTEND_LOCK_SLEEP

static const struct scene scenes[] = {
	{ "flock", KONTEND_LOCK_FILE, "sys_flock", keep_file, lock_file, LOCK_EX },
	{ "fcntl", KONTEND_LOCK_FILE, "sys_fcntl", keep_file, lock_file, F_SETLKW },
	{ "ofd", KONTEND_LOCK_FILE, "sys_fcntl", keep_file, lock_file, F_OFD_SETLKW },
	{ "semaphore", KONTEND_LOCK_SYSV_SEMAPHORE, "semtimedop", keep_semaphore, take_semaphore },
	{ "socket", KONTEND_LOCK_SOCKET, "lock_sock", keep_socket, use_socket, FIXTURE_SOCKET,
	  true },
	{ "folio", KONTEND_LOCK_FOLIO, "fixture_ioctl", keep_object, await_object, FIXTURE_FOLIO },
	{ "buffer", KONTEND_LOCK_BIT, "fixture_ioctl", keep_object, await_object, FIXTURE_BUFFER },
	{ "bit", KONTEND_LOCK_BIT, "fixture_ioctl", keep_object, await_object, FIXTURE_BIT },
	{ "descriptors", KONTEND_LOCK_FD_TABLE, "sys_dup", keep_object, grow_table,
	  FIXTURE_FD_TABLE, true },
	{ "folio read", NO_LOCK, "fixture_ioctl", keep_object, await_object, FIXTURE_FOLIO_READ },
	{ "writeback", NO_LOCK, "fixture_ioctl", keep_object, await_object,
	  FIXTURE_FOLIO_WRITEBACK },
	{ "buffer I/O", NO_LOCK, "fixture_ioctl", keep_object, await_object, FIXTURE_BUFFER_IO },
	{ "flag", NO_LOCK, "fixture_ioctl", keep_object, await_object, FIXTURE_BIT_FLAG },
	{ "pipe", NO_LOCK, "pipe_read", keep_pipe, read_pipe },
	{ "timer", NO_LOCK, "nanosleep", keep_timer, await_timer },
	/* This one comes last, since only later kernels have it. */
	{ "vma", KONTEND_LOCK_VMA, "mprotect", keep_vma, change_vma, 0, true },
};

#define FIRST_KERNEL_SCENE 4
#define NR_SCENES (ARRAY_SIZE(scenes) - !vma_lock_is_own_type())

static const struct scene journal = { "journal",    KONTEND_LOCK_JOURNAL, "jbd2_log_wait_commit",
				      keep_journal, commit_journal,	  FIXTURE_FILE_DATA };

static void *be_waiter(void *data)
{
	struct play *play = data;
	uint64_t start;

	read_pipe(play);
	start = monotonic_ns();
	__atomic_store_n(&play->waiter, gettid(), __ATOMIC_RELEASE);
	play->scene->wait(play);
	play->outer_ns = monotonic_ns() - start;
	return NULL;
}

static void *be_keeper(void *data)
{
	struct play *play = data;
	pthread_t waiter;

	if (!play->scene->in_one_process) {
		play->scene->keep(play);
		return NULL;
	}
	MUST(-pthread_create(&waiter, NULL, be_waiter, play));
	play->scene->keep(play);
	pthread_join(waiter, NULL);
	return NULL;
}

static pid_t start_process(void *(*role)(void *), struct play *play)
{
	pid_t pid = SYSTEM(fork());

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	role(play);
	_exit(0);
}

static bool is_keeping(const struct play *play)
{
	if (!__atomic_load_n(&play->is_kept, __ATOMIC_ACQUIRE))
		return false;
	return task_file_has(play->keeper, "stack", "fixture_keep") ||
	       task_file_has(play->keeper, "stack", "sys_pause") ||
	       task_file_has(play->keeper, "stack", "sys_ppoll");
}

/* Returns once each of the @count scenes from @first on has its waiter asleep. */
static struct play *begin_plays(const struct scene *first, size_t count)
{
	struct play *plays = mmap(NULL, count * sizeof(*plays), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	signal(SIGUSR1, ignore_signal);
	for (struct play *play = plays; play < plays + count; play++) {
		play->scene = first++;
		SYSTEM(pipe(play->cue));
		play->keeper = start_process(be_keeper, play);
		if (!play->scene->in_one_process)
			play->waiting_process = start_process(be_waiter, play);
		while (!is_keeping(play))
			usleep(1000);
		SYSTEM(write(play->cue[1], "", 1));
		await_thread(&play->waiter, play->scene->name, play->scene->sleeps_in);
		play->inner_ns = -monotonic_ns();
		close(play->cue[0]);
		close(play->cue[1]);
	}
	return plays;
}

static void expect_exit(struct __test_metadata *_metadata, pid_t pid)
{
	int status = -1;

	waitpid(pid, &status, 0);
	EXPECT_EQ(status, 0);
}

static void end_play(struct __test_metadata *_metadata, struct play *play)
{
	play->inner_ns += monotonic_ns();
	SYSTEM(tgkill(play->keeper, play->keeper, SIGUSR1));
	expect_exit(_metadata, play->keeper);
	if (play->waiting_process)
		expect_exit(_metadata, play->waiting_process);
}

static void expect_file(struct __test_metadata *_metadata, struct kontend *device,
			const struct play *play, const struct kontend_key *key)
{
	struct kontend_file file = { .size = sizeof(file), .class_id = key->class_id };
	struct stat truth;
	char path[64];

	snprintf(path, sizeof(path), DIRECTORY "%s", play->scene->name);
	SYSTEM(stat(path, &truth));
	EXPECT_EQ(key->class_kind, KONTEND_CLASS_FILE);
	EXPECT_EQ(key->class_offset, truth.st_ino);
	EXPECT_EQ(key->holder.pid, play->keeper);
	EXPECT_EQ(key->holder_state, KONTEND_HOLDER_ASLEEP);
	EXPECT_EQ(kontend_get_file(device, &file), 0);
	EXPECT_EQ(file.device, truth.st_dev);
	/* The directory is the root of its file system. */
	EXPECT_STREQ(file.path, strrchr(path, '/'));
}

static void expect_key(struct __test_metadata *_metadata, struct kontend *device,
		       const struct play *play, const struct kontend_key *key)
{
	EXPECT_EQ(key->type, play->scene->type);
	if (play->scene->type == KONTEND_LOCK_FILE) {
		expect_file(_metadata, device, play, key);
	} else if (play->scene->type == KONTEND_LOCK_SYSV_SEMAPHORE) {
		EXPECT_EQ(key->class_kind, KONTEND_CLASS_SYSV);
		EXPECT_EQ(key->class_id, play->semaphores);
		EXPECT_EQ(key->class_offset, SEMAPHORE);
	} else if (play->scene->type != NO_LOCK && play->scene != &journal) {
		EXPECT_EQ(key->lock, play->address);
	}
}

/* A recorder that wants all sleeps runs beside the usual one, and beside one that wants none. */
static void expect_timed(struct __test_metadata *_metadata, const struct scene *first, size_t count)
{
	struct kontend_config config = { .nr_pids = 1, .pids = { getpid() } };
	struct kontend *plain = start_recorder(config), *usual, *all;
	struct play *plays;

	config.flags = SLEEPS;
	usual = start_recorder(config);
	config.type_mask = KONTEND_SLEEP_TYPES;
	all = start_recorder(config);
	plays = begin_plays(first, count);

	for (struct play *play = plays; play < plays + count; play++) {
		struct listing open = LIST(usual, KONTEND_WAITERS_SLEEPS, .tid = play->waiter);
		bool is_lock = play->scene->type != NO_LOCK;
		bool then_grows_the_table = play->scene->type == KONTEND_LOCK_FD_TABLE;
		struct sum sum;

		printf("# %s\n", play->scene->name);
		end_play(_metadata, play);
		EXPECT_EQ(open.count, is_lock);
		EXPECT_EQ(open.untimed, 0);
		sum = SUM(usual, .tid = play->waiter,
			  .type_mask = is_lock ? 1U << play->scene->type :
						 KONTEND_SLEEP_TYPES & KONTEND_DEFAULT_TYPES);
		EXPECT_EQ(sum.stats.blind, 0);
		if (!is_lock) {
			/* Other processes' page faults can meet this one's. */
			EXPECT_LT(sum.max_ns, play->inner_ns);
			sum = SUM(all, .tid = play->waiter, .type_mask = 1U << NO_LOCK);
			EXPECT_GE(with_clock_error(sum.max_ns), play->inner_ns);
			continue;
		}
		EXPECT_GE(sum.count, 1);
		EXPECT_GE(with_clock_error(sum.max_ns), play->inner_ns);
		EXPECT_EQ(sum.spin_ns + sum.failed, 0);
		expect_key(_metadata, usual, play, &open.last.key);
		sum = SUM(usual, .tid = play->waiter, .type_mask = 1U << play->scene->type,
			  .lock = open.last.key.lock);
		/* A commit that was under way can wake the journal's waiter first. */
		if (play->scene != &journal)
			EXPECT_EQ(sum.count, 1 + then_grows_the_table);
		EXPECT_LE(sum.wait_ns, with_clock_error(play->outer_ns));
		expect_key(_metadata, usual, play, &sum.top.key);
	}
	EXPECT_EQ(SUM(plain, .type_mask = ~KONTEND_TRACED_TYPES).rows, 0);
	EXPECT_EQ(SUM(plain, .flags = KONTEND_FLAG_SLEEP).rows, 0);
	kontend_close(plain);
	kontend_close(usual);
	kontend_close(all);
}

/* Without totals the scan has no sleeper table either. */
static void expect_found(struct __test_metadata *_metadata, const struct scene *first, size_t count)
{
	struct kontend *device;
	struct play *plays;

	MUST(remove_module("kontend"));
	plays = begin_plays(first, count);
	MUST(reload_module("totals=0"));
	device = open_device();
	EXPECT_EQ(LIST(device, KONTEND_WAITERS_SLEEPERS).count, 0);

	for (struct play *play = plays; play < plays + count; play++) {
		struct listing open = LIST(device, SCAN_ALL, .tid = play->waiter);

		printf("# %s\n", play->scene->name);
		end_play(_metadata, play);
		EXPECT_EQ(open.count, play->scene->type != NO_LOCK);
		if (!open.count)
			continue;
		EXPECT_EQ(open.untimed, 1);
		EXPECT_EQ(open.last.elapsed_ns, UINT64_MAX);
		expect_key(_metadata, device, play, &open.last.key);
	}
	kontend_close(device);
}

/* A pattern for the row of a scene's lock: its type, its name and its caller. */
static const char *row_of(const struct scene *scene)
{
	static const char *const rows[][2] = {
		{ "flock", "file-lock " DIRECTORY "flock lock_file" },
		{ "fcntl", "file-lock " DIRECTORY "fcntl lock_file" },
		{ "ofd", "file-lock " DIRECTORY "ofd lock_file" },
		{ "semaphore", "sysv-semaphore sysv-sem:*:2 *_semaphore" },
		{ "socket", "socket sock.sk_lock inet_*" },
		{ "folio", "folio folio.lock fixture_use_object" },
		{ "buffer", "bit-lock buffer_head.b_state fixture_use_object" },
		{ "bit", "bit-lock buffers+0x* fixture_use_object" },
		{ "descriptors", "fd-table files_struct.fdtable *dup*" },
		{ "vma", "vma vm_area_struct.vma_lock *mprotect*" },
		{ "journal", "journal jbd2.journal ext4_*" },
	};

	/* Without BTF it goes by its cache, if the kernel has one for buffers. */
	if (!strcmp(scene->name, "buffer") && access("/sys/kernel/btf/vmlinux", F_OK))
		return "bit-lock buffer*+0x* fixture_use_object";
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (!strcmp(rows[i][0], scene->name))
			return rows[i][1];
	}
	return NULL;
}

/* In the command's @report, each waiter's longest row is that of its lock. */
static void expect_rows(struct __test_metadata *_metadata, const char *report,
			const struct play *plays, size_t count)
{
	char command[512], line[512];
	size_t found = 0, wanted = 0;
	FILE *rows;

	snprintf(
		command, sizeof(command),
		"jq -r '.rows | group_by(.thread)[] | max_by(.wait_ns) | [(.thread | sub(\".*/\"; \"\")), .type, .lock, .caller] | join(\" \")' %s",
		report);
	rows = popen(command, "r");
	while (fgets(line, sizeof(line), rows)) {
		char *row;
		pid_t tid = strtol(line, &row, 10);

		row[strcspn(row, "\n")] = '\0';
		for (const struct play *play = plays; play < plays + count; play++) {
			if (play->waiter != tid || play->scene->type == NO_LOCK)
				continue;
			printf("# %s:%s\n", play->scene->name, row);
			EXPECT_EQ(fnmatch(row_of(play->scene), row + 1, 0), 0);
			found++;
		}
	}
	EXPECT_EQ(pclose(rows), 0);
	for (size_t i = 0; i < count; i++)
		wanted += plays[i].scene->type != NO_LOCK;
	EXPECT_EQ(found, wanted);
	SYSTEM(unlink(report));
}

#define STAT "\"$BUILD/kontend\" stat --json --by thread,type,lock,caller -n 1000 -o " DIRECTORY

/* One measurement has the waits from start to end, and the other starts in the middle of them. */
static void expect_named(struct __test_metadata *_metadata, const struct scene *first, size_t count)
{
	FILE *whole = popen(STAT "whole -- sh -c ': >" DIRECTORY "started; cat'", "w");
	struct play *plays;

	while (unlink(DIRECTORY "started"))
		usleep(20000);
	plays = begin_plays(first, count);
	EXPECT_EQ(system(STAT "late -d 100ms"), 0);
	for (struct play *play = plays; play < plays + count; play++)
		end_play(_metadata, play);
	EXPECT_EQ(pclose(whole), 0);
	expect_rows(_metadata, DIRECTORY "whole", plays, count);
	expect_rows(_metadata, DIRECTORY "late", plays, count);
}

TEST(each_lock_is_timed_and_no_other_sleep_is_one)
{
	expect_timed(_metadata, scenes, NR_SCENES);
}

TEST(slow_waits_that_are_older_than_the_module_are_found)
{
	expect_found(_metadata, scenes, NR_SCENES);
}

TEST(slow_the_command_names_each_lock_and_its_caller)
{
	expect_named(_metadata, scenes, NR_SCENES);
}

TEST(slow_a_commit_of_the_journal_is_a_lock_wait)
{
	if (system("modprobe -a -d " KERNEL_ROOT " loop ext4"))
		SKIP(return, "this kernel has no ext4");
	SYSTEM(chdir(DIRECTORY));
	SYSTEM(mkdir("disk", 0700));
	ASSERT_EQ(system("mkfs.ext4 -q image 8M >/dev/null"), 0);
	/* Later kernels have this checksum built in. */
	ASSERT_EQ(system("modprobe -q -d " KERNEL_ROOT " crc32c_generic || :"), 0);
	/* mount's own loop device is open for writing, which a kernel can forbid. */
	ASSERT_EQ(
		system("l=$(losetup -f --show image) && mount -o commit=3600 $l disk && losetup -d $l"),
		0);
	expect_timed(_metadata, &journal, 1);
	expect_named(_metadata, &journal, 1);
	expect_found(_metadata, &journal, 1);
	EXPECT_EQ(system("umount disk && rm -r disk image"), 0);
}

/* Both replace return addresses on the stack that the hook reads. */
TEST(slow_tracers_share_the_scheduler)
{
	if (access(TRACING "kprobe_events", F_OK) || access(TRACING "set_graph_function", F_OK))
		SKIP(return, "this kernel lacks the tracers");
	/* The kernel can unwind through both only if no kprobe is older than the graph tracer. */
	MUST(reload_module("totals=0"));
	write_file(TRACING "buffer_size_kb", "16");
	ASSERT_EQ(system("echo '*schedule' >" TRACING "set_ftrace_filter"), 0);
	write_file(TRACING "current_tracer", "function_graph");
	write_file(TRACING "kprobe_events", "r:beside/woken schedule\n");
	write_file(TRACING "events/beside/enable", "1");
	expect_timed(_metadata, &scenes[FIRST_KERNEL_SCENE], 4);
	write_file(TRACING "events/beside/enable", "0");
	write_file(TRACING "kprobe_events", "-:beside/woken\n");
	write_file(TRACING "current_tracer", "nop");
	EXPECT_EQ(system("echo >" TRACING "set_ftrace_filter"), 0);
}

static void *stay(void *unused)
{
	pause();
	return NULL;
}

/* With a second thread in the process, it waits for a grace period. */
TEST(slow_the_thread_that_grows_the_table_waits_too)
{
	struct kontend *device = START(.flags = SLEEPS, .type_mask = 1U << KONTEND_LOCK_FD_TABLE);
	uint64_t outer_ns;
	pthread_t thread;
	struct sum sum;

	MUST(-pthread_create(&thread, NULL, stay, NULL));
	outer_ns = -monotonic_ns();
	SYSTEM(dup2(kontend_fd(device), HIGH_FD));
	outer_ns += monotonic_ns();
	sum = SUM(device, .tid = gettid());
	EXPECT_EQ(sum.count, 1);
	EXPECT_LE(sum.wait_ns, with_clock_error(outer_ns));
}

TEST_HARNESS_MAIN
