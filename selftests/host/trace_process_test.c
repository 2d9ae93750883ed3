// SPDX-License-Identifier: GPL-2.0-only
/* An instrumented process's memory through forks, kills, daemons' habits and tight limits. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "host/trace_memory.h"
#include "kselftest_harness.h"
#include "lib/trace/internal.h"
#include "lib/trace/profiler_data.h"

KONTEND_TIMER_QUIET(work, "some work");

static void keep_last_key(const struct kontend_record *record, void *key)
{
	if (record->type == KONTEND_RECORD_ENTRY)
		*(uint64_t *)key = ((const struct kontend_entry_record *)record)->key;
}

static uint64_t last_key(const struct app_header *memory)
{
	uint64_t key = 0;

	read_rings(memory, keep_last_key, &key);
	return key;
}

static void write_keys(uint64_t last)
{
	for (uint64_t key = 1; key <= last; key++)
		kontend_log_entry(KONTEND_NAME("key"), key, 0);
}

static void *write_one_key(void *unused)
{
	write_keys(1);
	return NULL;
}

static void *keep_setting_up(void *unused)
{
	char name[16];

	for (int i = 0; i < 30000; i++) {
		snprintf(name, sizeof(name), "%d", i);
		kontend_profiler_add(NULL, kontend_name(name), 1);
	}
	return NULL;
}

static void be_fresh_child(uint32_t name)
{
	const struct app_header *memory;

	assert(find_memfd() < 0 && kontend_get_level() == KONTEND_LEVEL_DEBUG);
	assert(kontend_name("count") == name && kontend_name("the child's"));
	KONTEND_TIMER_ADD(work, 1);
	KONTEND_COUNTER_ADD("count", 1);
	memory = own_memory();
	assert(memory->pid == (uint32_t)getpid() && memory->flags == APP_FORKED);
	assert(summary_of(KONTEND_TIMER_ID(work)).total_ns == 1);
	assert(kontend_profiler_counter(NULL, name) == 1 && count_written(memory) == 1);
	assert(count_blocks(memory, APP_BLOCK_TIMER) == 1 && count_blocks(memory, APP_BLOCK_NAMES));
	_exit(0);
}

/* Another thread holds the library's lock much of the time. */
TEST(a_forked_child_starts_afresh_with_the_same_names)
{
	uint32_t name = kontend_name("count");
	pthread_t thread;

	kontend_set_level(KONTEND_LEVEL_DEBUG);
	KONTEND_TIMER_ADD(work, 100);
	KONTEND_COUNTER_ADD("count", 100);
	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_setting_up, NULL));
	for (int i = 0; i < 20; i++) {
		pid_t child = fork();

		if (!child)
			be_fresh_child(name);
		ASSERT_EQ(0, status_of(child));
	}
	pthread_join(thread, NULL);
	EXPECT_EQ(30001, count_written(own_memory()));
	EXPECT_EQ(100, summary_of(KONTEND_TIMER_ID(work)).total_ns);
	EXPECT_EQ(100, kontend_profiler_counter(NULL, name));
}

static int signal_for_children;

static void signal_new_child(void)
{
	if (signal_for_children)
		raise(signal_for_children);
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, signal_new_child);
}

/* This comes before every constructor, so the signal comes before the library's fork handlers. */
static void (*const watch_forks_first)(void)
	__attribute__((used, section(".preinit_array"))) = watch_forks;

static void write_in_handler(int number)
{
	kontend_log("in a handler");
}

static bool is_blocked(int number)
{
	sigset_t blocked;

	pthread_sigmask(SIG_SETMASK, NULL, &blocked);
	return sigismember(&blocked, number);
}

TEST(a_signal_to_a_new_child_is_recorded_in_its_own_memory)
{
	sigset_t blocked;
	pid_t child;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = write_in_handler }, NULL);
	write_keys(3);
	signal_for_children = SIGUSR1;
	child = fork();
	if (!child)
		_exit(count_written(own_memory()) != 1 || is_blocked(SIGUSR1) ||
		      !is_blocked(SIGUSR2));
	EXPECT_EQ(0, status_of(child));
	EXPECT_EQ(3, count_written(own_memory()));
	EXPECT_FALSE(is_blocked(SIGUSR1));
	EXPECT_TRUE(is_blocked(SIGUSR2));
}

static pthread_barrier_t profiler_taken;

/* Stands for any call on the profiler, drawn out. */
static void *change_slowly(void *data)
{
	struct kontend_profiler *profiler = data;

	pthread_mutex_lock(&profiler->lock);
	pthread_barrier_wait(&profiler_taken);
	usleep(100000);
	profiler->counters[0].value++;
	pthread_mutex_unlock(&profiler->lock);
	return NULL;
}

TEST(a_child_gets_a_profiler_that_another_thread_was_changing)
{
	struct kontend_profiler *profiler, *freed;
	uint32_t name = kontend_name("count");
	pthread_t thread;
	pid_t child;

	ASSERT_EQ(0, kontend_profiler_new(&profiler));
	ASSERT_EQ(0, kontend_profiler_new(&freed));
	kontend_profiler_free(freed);
	kontend_profiler_set(profiler, name, 6);
	pthread_barrier_init(&profiler_taken, NULL, 2);
	ASSERT_EQ(0, pthread_create(&thread, NULL, change_slowly, profiler));
	pthread_barrier_wait(&profiler_taken);
	child = fork();
	if (!child) {
		alarm(10);
		_exit(kontend_profiler_counter(profiler, name) != 7 ||
		      kontend_profiler_copy(profiler, &freed));
	}
	EXPECT_EQ(0, status_of(child));
	pthread_join(thread, NULL);
	EXPECT_EQ(7, kontend_profiler_counter(profiler, name));
	kontend_profiler_free(profiler);
}

static int receive_memory(int listener, char *token, size_t capacity)
{
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8)));
	struct iovec payload = { token, capacity };
	struct msghdr message = { .msg_iov = &payload,
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	int fd = -1;

	if (recvmsg(accept(listener, NULL, NULL), &message, 0) > 0 && CMSG_FIRSTHDR(&message))
		memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(fd));
	return fd;
}

TEST(a_child_that_is_long_gone_has_handed_its_memory_over)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0), length, fd;
	char value[sizeof(address.sun_path) + 8], token[16] = "";
	pid_t child;

	length = snprintf(address.sun_path + 1, 64, "kontend-test-%d-%llu", getpid(),
			  (unsigned long long)kontend_time_ns());
	ASSERT_EQ(0, bind(listener, (struct sockaddr *)&address,
			  offsetof(struct sockaddr_un, sun_path) + 1 + length));
	ASSERT_EQ(0, listen(listener, 4));
	snprintf(value, sizeof(value), "%s:word", address.sun_path + 1);
	setenv(APP_ENV_READER, value, 1);
	child = fork();
	if (!child) {
		write_keys(3);
		_exit(0);
	}
	ASSERT_EQ(0, status_of(child));
	fd = receive_memory(listener, token, sizeof(token) - 1);
	EXPECT_STREQ("word", token);
	EXPECT_EQ(child, map_memory(fd)->pid);
	EXPECT_EQ(3, last_key(map_memory(fd)));
	EXPECT_EQ(-1, ftruncate(fd, 0));
}

static pthread_barrier_t all_written;

static void *write_and_stay(void *unused)
{
	write_keys(1);
	pthread_barrier_wait(&all_written);
	return NULL;
}

static void write_from_new_threads(int count)
{
	pthread_barrier_init(&all_written, NULL, count);
	run_threads(count, write_and_stay);
}

TEST(memory_grows_after_every_descriptor_is_closed)
{
	const struct app_header *memory;

	setenv(APP_ENV_RING_SIZE, "1M", 1);
	memory = own_memory();
	closefrom(3);
	write_from_new_threads(5);
	EXPECT_EQ(5, count_blocks(memory, APP_BLOCK_RING));
	EXPECT_EQ(5, count_written(memory));
}

TEST(a_reader_gets_bigger_rings_and_loses_nothing)
{
	struct app_header *memory = own_memory();
	struct kontend_accounts accounts;

	write_keys(10);
	memory->requests.ring_bytes = 8 << 20;
	write_keys(100000);
	accounts = read_rings(memory, ignore_record, NULL);
	EXPECT_EQ(100010, accounts.read);
	EXPECT_EQ(2, count_blocks(memory, APP_BLOCK_RING));
}

TEST(scribbling_on_the_rings_does_not_hurt_the_writer)
{
	struct app_header *memory;
	struct app_ring *ring;

	setenv(APP_ENV_RING_SIZE, "1M", 1);
	memory = own_memory();
	write_keys(10);
	ring = next_block(memory, NULL, APP_BLOCK_RING);
	memset(&ring->header, 0xa5, ring->block.bytes - sizeof(ring->block));
	memory->used_bytes = UINT64_MAX;
	write_keys(50000);
	run_threads(1, write_one_key);
	EXPECT_EQ(50010, ring->header.written);
	EXPECT_LT(memory->used_bytes, 3 << 20);
}

TEST(a_full_memory_counts_its_drops)
{
	const struct rlimit limit = { 256 << 10, 256 << 10 };
	const struct app_header *memory;
	struct shard_sum waits;
	char name[16];

	setenv(APP_ENV_RING_SIZE, "64K", 1);
	ASSERT_EQ(0, setrlimit(RLIMIT_FSIZE, &limit));
	memory = own_memory();
	write_from_new_threads(8);
	EXPECT_GT(memory->drops.events, 0);
	EXPECT_EQ(8, count_written(memory) + memory->drops.events);

	for (int i = 0; !memory->drops.counter_changes; i++) {
		snprintf(name, sizeof(name), "%d", i);
		kontend_profiler_add(NULL, kontend_name(name), 1);
	}
	KONTEND_TIMER_ADD(work, 1);
	kontend_waits_add(KONTEND_LOCK_USER, 9);
	EXPECT_EQ(2, memory->drops.measurements);
	kontend_waits_sum(KONTEND_LOCK_USER, &waits);
	EXPECT_EQ(9, waits.total_ns);
}

TEST(with_no_descriptor_to_spare_the_process_keeps_its_own_figures)
{
	const struct rlimit none = { 0, 0 };

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &none));
	errno = ENOTTY;
	KONTEND_TIMER_ADD(work, 4);
	KONTEND_INTERVAL("kept", 1, 2);
	EXPECT_EQ(ENOTTY, errno);
	EXPECT_EQ(4, summary_of(KONTEND_TIMER_ID(work)).total_ns);
	EXPECT_EQ(0, kontend_profiler_dropped(NULL));
}

TEST(malloc_statistics_come_when_asked_but_not_from_a_handler)
{
	struct app_header *memory = own_memory();
	void *held = malloc(50 << 20);

	kontend_log("holding %p", held);
	memory->requests.flags = APP_REQUEST_MALLOC;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = write_in_handler }, NULL);
	raise(SIGUSR1);
	EXPECT_EQ(0, memory->malloc.seq);
	while (!__atomic_load_n(&memory->malloc.seq, __ATOMIC_ACQUIRE)) {
		usleep(20000);
		kontend_log("after");
	}
	EXPECT_EQ(50, memory->malloc.mapped_bytes >> 20);
	free(held);
	while (__atomic_load_n(&memory->malloc.mapped_bytes, __ATOMIC_RELAXED))
		usleep(20000);
}

FIXTURE(file)
{
	char directory[32];
};

FIXTURE_SETUP(file)
{
	snprintf(self->directory, sizeof(self->directory), "/tmp/kontend-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->directory));
	ASSERT_EQ(0, chdir(self->directory));
	setenv(APP_ENV_RING, "ring", 1);
}

FIXTURE_TEARDOWN(file)
{
	DIR *directory = opendir(self->directory);

	for (struct dirent *entry; (entry = readdir(directory));)
		unlinkat(dirfd(directory), entry->d_name, 0);
	closedir(directory);
	rmdir(self->directory);
}

static struct app_header *map_file(const char *format, int pid)
{
	char path[32];

	snprintf(path, sizeof(path), format, pid);
	return map_memory(open(path, O_RDWR));
}

static pid_t write_and_die(uint64_t last, int number)
{
	pid_t child = fork();

	if (!child) {
		write_keys(last);
		raise(number);
	}
	assert(WTERMSIG(status_of(child)) == number);
	return child;
}

static void keep_time(const struct kontend_record *record, void *time_ns)
{
	*(uint64_t *)time_ns = record->time;
}

TEST_F(file, outlives_a_kill_and_the_next_run)
{
	uint64_t before_ns = kontend_time_ns(), last_ns = 0;
	pid_t first = write_and_die(100000, SIGKILL);
	const struct app_header *memory = map_file("ring", 0);
	struct stat status;

	EXPECT_EQ(first, memory->pid);
	EXPECT_EQ(100000, last_key(memory));
	EXPECT_GT(read_rings(memory, keep_time, &last_ns).read, 18000);
	EXPECT_GT(last_ns, before_ns);
	EXPECT_LT(last_ns, kontend_time_ns());
	ASSERT_EQ(0, stat("ring", &status));
	EXPECT_EQ(0600, status.st_mode & 0777);
	EXPECT_EQ(memory->used_bytes, status.st_size);

	write_and_die(7, SIGKILL);
	EXPECT_EQ(7, last_key(map_file("ring", 0)));
	EXPECT_EQ(first, map_file("ring.old", 0)->pid);
}

TEST_F(file, a_child_has_its_own)
{
	pid_t child;

	write_keys(1);
	child = write_and_die(2, SIGKILL);
	EXPECT_EQ(1, last_key(map_file("ring", 0)));
	EXPECT_EQ(2, last_key(map_file("ring.%d", child)));
}

TEST_F(file, grows_in_a_daemon)
{
	const struct app_header *memory;

	setenv(APP_ENV_RING_SIZE, "1M", 1);
	write_keys(1);
	memory = map_file("ring", 0);
	ASSERT_EQ(0, chdir("/"));
	closefrom(3);
	write_from_new_threads(3);
	EXPECT_EQ(4, count_written(memory));
}

TEST_HARNESS_MAIN
