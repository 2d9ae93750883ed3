// SPDX-License-Identifier: GPL-2.0-only
/*
 * Who is blamed for a wait, for each kind of sleeping lock. In a play, threads or processes come
 * for one lock at set times, and keep it until set times. The guest's clock counts instructions.
 */
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/socket.h>

#include "guest/sleeping.h"

#define BLAME (SLEEPS | KONTEND_CONFIG_BLAME)
#define MAX_ROLES 12
#define NEVER 0

struct role;

struct lock {
	const char *name;
	void (*hold)(struct role *role); /* takes it, and keeps it until a signal */
	unsigned int detail; /* what a writer passes on */
	unsigned int read_detail; /* the same for a reader; 0 if it has none */
	bool is_private; /* to one process */
	bool is_kernels; /* its holder's stack has kernel frames */
};

/* These times are in ticks of the play. The last role is the victim, which lets go at once. */
struct role {
	unsigned int comes, leaves;
	bool reads;
	int signal; /* that ends it, if not SIGUSR1 */

	const struct lock *lock;
	pthread_t thread;
	pid_t tid;
	bool is_keeping;
	bool is_due; /* its time to leave has come, perhaps before it had the lock */
};

struct stage {
	struct role roles[MAX_ROLES];
	pthread_mutex_t mutexes[4];
	pthread_rwlock_t rwlock;
	int socket, semaphores, memory;
};

static struct stage *stage;

enum {
	PLAIN,
	INHERITING,
	SHARED,
	REMAPPED
};

static unsigned int detail_of(const struct role *role)
{
	return role->reads ? role->lock->read_detail : role->lock->detail;
}

static void keep(struct role *role)
{
	__atomic_store_n(&role->is_keeping, true, __ATOMIC_SEQ_CST);
	while (role->leaves && !__atomic_load_n(&role->is_due, __ATOMIC_SEQ_CST))
		sleep(1);
}

static void hold_traced(struct role *role)
{
	fixture(FIXTURE_HAMMER, REQUEST(.lock = detail_of(role), .mode = FIXTURE_HOLD_ASLEEP,
					.rounds = 1, .hold_us = role->leaves ? ~0U : 0));
}

static void hold_object(struct role *role)
{
	fixture(role->leaves ? FIXTURE_KEEP : FIXTURE_AWAIT, REQUEST(.lock = detail_of(role)));
}

static void hold_socket(struct role *role)
{
	if (role->leaves)
		fixture(FIXTURE_KEEP, REQUEST(.lock = FIXTURE_SOCKET, .index = stage->socket));
	else
		SYSTEM(listen(stage->socket, 1));
}

static void hold_pthread_mutex(struct role *role)
{
	size_t offset = (role - stage->roles) * getpagesize();
	struct stage *view = stage;

	if (detail_of(role) == REMAPPED) {
		char *room = mmap(NULL, offset + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		view = mmap(room + offset, sizeof(*stage), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_FIXED, stage->memory, 0);
	}
	MUST(-pthread_mutex_lock(&view->mutexes[detail_of(role)]));
	keep(role);
	MUST(-pthread_mutex_unlock(&view->mutexes[detail_of(role)]));
}

static void hold_pthread_rwlock(struct role *role)
{
	MUST(-(role->reads ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&stage->rwlock));
	keep(role);
	MUST(-pthread_rwlock_unlock(&stage->rwlock));
}

/* The process lets go only by exiting. */
static void hold_file(struct role *role)
{
	struct flock range = { .l_type = role->reads ? F_RDLCK : F_WRLCK };
	int fd = SYSTEM(open("/run/vm/tmp/blamed", O_RDWR | O_CREAT, 0600));

	if (role->lock->detail == LOCK_EX)
		SYSTEM(flock(fd, detail_of(role)));
	else
		SYSTEM(fcntl(fd, detail_of(role), &range));
	keep(role);
}

static void hold_semaphore(struct role *role)
{
	SYSTEM(semop(stage->semaphores, &(struct sembuf){ .sem_op = -1 }, 1));
	keep(role);
	SYSTEM(semop(stage->semaphores, &(struct sembuf){ .sem_op = 1 }, 1));
}

static const struct lock locks[] = {
	{ "mutex", hold_traced, KONTEND_LOCK_MUTEX, .is_kernels = true },
	{ "rwsem", hold_traced, KONTEND_LOCK_RWSEM_WRITE, KONTEND_LOCK_RWSEM_READ,
	  .is_kernels = true },
	{ "percpu-rwsem", hold_traced, KONTEND_LOCK_PERCPU_RWSEM_WRITE,
	  KONTEND_LOCK_PERCPU_RWSEM_READ, .is_kernels = true },
	{ "rt-mutex", hold_traced, KONTEND_LOCK_RT_MUTEX, .is_kernels = true },
	{ "semaphore", hold_traced, KONTEND_LOCK_SEMAPHORE, .is_kernels = true },
	{ "socket", hold_socket, .is_kernels = true },
	{ "folio", hold_object, FIXTURE_FOLIO, .is_kernels = true },
	{ "buffer", hold_object, FIXTURE_BUFFER, .is_kernels = true },
	{ "pthread mutex", hold_pthread_mutex, PLAIN, .is_private = true },
	{ "PI mutex", hold_pthread_mutex, INHERITING, .is_private = true },
	{ "shared mutex", hold_pthread_mutex, SHARED },
	{ "shared mutex at several addresses", hold_pthread_mutex, REMAPPED },
	{ "pthread rwlock", hold_pthread_rwlock, 1, 1, .is_private = true },
	{ "flock", hold_file, LOCK_EX, LOCK_SH, .is_kernels = true },
	{ "fcntl", hold_file, F_SETLKW, F_SETLKW, .is_kernels = true },
	{ "OFD lock", hold_file, F_OFD_SETLKW, F_OFD_SETLKW, .is_kernels = true },
	{ "SysV semaphore", hold_semaphore, .is_kernels = true },
};

#define for_each_lock(lock) \
	for (const struct lock *lock = locks; lock < locks + ARRAY_SIZE(locks); lock++)

static void set_stage(void)
{
	int memory = SYSTEM(memfd_create("stage", 0));

	SYSTEM(ftruncate(memory, sizeof(*stage)));
	stage = mmap(NULL, sizeof(*stage), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	stage->memory = memory;
	for (int kind = INHERITING; kind <= REMAPPED; kind++) {
		pthread_mutexattr_t attributes;

		pthread_mutexattr_init(&attributes);
		if (kind == INHERITING)
			pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
		else
			pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
		pthread_mutex_init(&stage->mutexes[kind], &attributes);
	}
	stage->socket = SYSTEM(socket(AF_INET, SOCK_STREAM, 0));
	stage->semaphores = SYSTEM(semget(IPC_PRIVATE, 1, 0600));
	SYSTEM(semctl(stage->semaphores, 0, SETVAL, 1));
	signal(SIGUSR1, ignore_signal);
}

static void *act(void *data)
{
	struct role *role = data;

	__atomic_store_n(&role->tid, gettid(), __ATOMIC_RELEASE);
	role->lock->hold(role);
	return NULL;
}

static void enter(struct role *role)
{
	if (role->lock->is_private) {
		MUST(-pthread_create(&role->thread, NULL, act, role));
	} else if (!SYSTEM(fork())) {
		act(role);
		_exit(0);
	}
	while (!__atomic_load_n(&role->tid, __ATOMIC_ACQUIRE))
		usleep(100);
}

/* A role that finds itself due may be gone before the signal. */
static void dismiss(struct role *role)
{
	__atomic_store_n(&role->is_due, true, __ATOMIC_SEQ_CST);
	/* A signal would also end the sleeps of those behind a file's waiter. */
	if (role->lock->hold != hold_file || role->signal ||
	    __atomic_load_n(&role->is_keeping, __ATOMIC_SEQ_CST))
		syscall(SYS_tkill, role->tid, role->signal ?: SIGUSR1);
}

/* A percpu-rwsem's first writer lets others in until an RCU grace period has passed. */
static void await_hold(const struct role *role)
{
	while (!task_file_has(role->tid, "syscall", " 0x") ||
	       task_file_has(role->tid, "stack", "rcu_sync_enter"))
		usleep(100);
}

static void join(const struct role *first, size_t count)
{
	for (const struct role *role = first; role < first + count; role++) {
		if (role->lock->is_private)
			MUST(-pthread_join(role->thread, NULL));
		else
			SYSTEM(waitpid(role->tid, NULL, 0));
	}
}

/* Each role comes and leaves at its time, and all are gone afterwards. Returns the victim's id. */
static pid_t play(const struct lock *lock, const struct role *roles, size_t count)
{
	struct role *first = memcpy(stage->roles, roles, count * sizeof(*roles)), *role;
	/* On a slow kernel, a process takes much of a play to exit. */
	useconds_t tick = 1000 * strtoul(getenv("SLOWDOWN") ?: "1", NULL, 10);
	unsigned int last = 0;

	for (role = first; role < first + count; role++) {
		role->lock = lock;
		last = role->leaves > last ? role->leaves : last;
	}
	for (unsigned int now = 0; now <= last; now++, usleep(tick)) {
		for (role = first; role < first + count; role++) {
			if (role->comes == now)
				enter(role);
			else if (role->leaves == now && now != NEVER)
				dismiss(role);
		}
		if (!now)
			await_hold(first);
	}
	join(first, count);
	return first[count - 1].tid;
}

/* A thread's longest wait. */
struct verdict {
	pid_t tid;
	uint64_t ns;
	struct kontend_key key;
	struct kontend_blame blame;
};

static int find_longest(const struct kontend_record *record, void *data)
{
	const struct kontend_row_record *row = (const void *)record;
	struct verdict *verdict = data;

	if (record->type == KONTEND_RECORD_ROW && row->key.waiter.tid == (uint32_t)verdict->tid &&
	    row->max_ns > verdict->ns) {
		const struct kontend_blame *blame = kontend_record_blame(record, &row->stack);

		*verdict = (struct verdict){ verdict->tid, row->max_ns, row->key };
		if (blame)
			verdict->blame = *blame;
	}
	return 0;
}

static struct verdict verdict_on(struct kontend *device, pid_t tid)
{
	struct kontend_read_stats stats = { .size = sizeof(stats) };
	struct verdict verdict = { tid };

	MUST(kontend_read_stats(device, &stats, find_longest, &verdict));
	return verdict;
}

static void expect_stack(struct __test_metadata *_metadata, struct kontend *device,
			 const struct lock *lock, uint64_t id)
{
	struct kontend_stored stored = { .size = sizeof(stored), .id = id };
	const struct kontend_holder_stack_record *record = (const void *)stored.record;
	bool in_fixture = false;

	ASSERT_EQ(kontend_get_stored(device, &stored), 0);
	EXPECT_EQ(record->header.type, KONTEND_RECORD_HOLDER_STACK);
	EXPECT_EQ(record->stack.nr_kernel > 0, lock->is_kernels);
	/* A thread that exits has no application left. */
	EXPECT_EQ(record->stack.nr_user > 0, lock->hold != hold_file);
	for (int i = 0; i < record->stack.nr_kernel; i++)
		in_fixture |= is_in_function(
			kontend_stack_frames(&record->header, &record->stack)[i], "fixture_hammer");
	EXPECT_EQ(in_fixture, lock->hold == hold_traced);
}

/* Put on a play, and expect its victim to blame the role number @culprit. */
static void expect_blamed(struct __test_metadata *_metadata, struct kontend *device,
			  const struct lock *lock, size_t culprit, const struct role *roles,
			  size_t count)
{
	struct verdict verdict = verdict_on(device, play(lock, roles, count));

	printf("# %s: %lu ns behind %u, of those from %d on\n", lock->name, verdict.ns,
	       verdict.key.holder.tid, stage->roles[0].tid);
	EXPECT_EQ(verdict.key.holder.tid, stage->roles[culprit].tid);
	EXPECT_EQ(verdict.blame.size, sizeof(verdict.blame));
	if (verdict.key.holder.tid)
		expect_stack(_metadata, device, lock, verdict.blame.stack_id);
}

#define EXPECT_BLAMED(device, lock, culprit, ...)                                       \
	expect_blamed(_metadata, device, lock, culprit, (struct role[]){ __VA_ARGS__ }, \
		      ARRAY_SIZE(((struct role[]){ __VA_ARGS__ })))

FIXTURE(blame)
{
	struct kontend *device;
};

FIXTURE_SETUP(blame)
{
	set_stage();
	self->device = START(.flags = BLAME);
	/* A percpu-rwsem's first writer begins with a grace period, which no play has time for. */
	write_file("/sys/kernel/rcu_expedited", "1");
}

FIXTURE_TEARDOWN(blame)
{
	write_file("/sys/kernel/rcu_expedited", "0");
	semctl(stage->semaphores, 0, IPC_RMID);
}

/* The first has been kept waiting for longest, but has only a moment left when the victim comes. */
TEST_F(blame, a_brief_holder_hands_over_to_a_slow_one)
{
	for_each_lock(lock)
		EXPECT_BLAMED(self->device, lock, 1, { 0, 44 }, { 4, 60 }, { 40 });
}

TEST_F(blame, slow_a_slow_holder_hands_over_to_brief_ones)
{
	for_each_lock(lock)
		EXPECT_BLAMED(self->device, lock, 0, { 0, 60 }, { 4, 62 }, { 6, 64 }, { 8 });
}

/* There are more of them than a ledger has entries. */
TEST_F(blame, slow_a_long_queue_does_not_hide_the_slow_one)
{
	for_each_lock(lock)
		EXPECT_BLAMED(self->device, lock, 1, { 0, 28 }, { 4, 60 }, { 6, 62 }, { 8, 64 },
			      { 10, 66 }, { 12, 68 }, { 14, 70 }, { 16, 72 }, { 18, 74 },
			      { 20, 76 }, { 22 });
}

/* It is neither the first to come nor the last. */
TEST_F(blame, the_reader_that_stays_longest)
{
	for_each_lock(lock) {
		/* A file's waiter sleeps behind one reader at a time, and each sleep is a wait. */
		bool is_file = lock->hold == hold_file;

		if (!lock->read_detail)
			continue;
		EXPECT_BLAMED(self->device, lock, !is_file, { 0, 40, true }, { 3, 46, true },
			      { 6, 30, true }, { 9 });
		EXPECT_GE(SUM(self->device, .tid = stage->roles[3].tid,
			      .holder = stage->roles[1].tid)
				  .count,
			  1);
	}
}

TEST_F(blame, slow_a_writer_that_keeps_readers_waiting)
{
	for_each_lock(lock) {
		if (lock->read_detail)
			EXPECT_BLAMED(self->device, lock, 0, { 0, 40 }, { 4, NEVER, true },
				      { 6, NEVER, true }, { 8, NEVER, true });
	}
}

/* The reader that comes late is turned away, and wakes the writer all the same. */
TEST_F(blame, slow_a_reader_that_never_got_in_is_no_holder)
{
	EXPECT_BLAMED(self->device, &locks[2], 0, { 0, 50, true }, { 45, NEVER, true }, { 4 });
}

/* The victim queues behind the second, and is woken when that gives up. */
TEST_F(blame, slow_a_files_waiter_that_gives_up_is_no_holder)
{
	const struct role roles[] = { { 0, 60 }, { 4, 50, .signal = SIGKILL }, { 8 } };

	for_each_lock(lock) {
		struct verdict verdict;

		if (lock->hold != hold_file)
			continue;
		verdict = verdict_on(self->device, play(lock, roles, ARRAY_SIZE(roles)));
		EXPECT_GE(verdict.ns, 30 * MS);
		EXPECT_NE(verdict.key.holder.tid, stage->roles[1].tid);
	}
}

TEST_F(blame, slow_whoever_kills_a_waiter_is_no_holder)
{
	for_each_lock(lock) {
		struct role roles[] = { { 0, 30 }, { 4, 20, .signal = SIGKILL } };
		struct verdict verdict;

		if (lock->hold != hold_file && lock->hold != hold_semaphore)
			continue;
		verdict = verdict_on(self->device, play(lock, roles, ARRAY_SIZE(roles)));
		EXPECT_GE(verdict.ns, 10 * MS);
		/* A file lock says whose it is. */
		EXPECT_EQ(verdict.key.holder.tid,
			  lock->hold == hold_file ? stage->roles[0].tid : 0);
		EXPECT_EQ(verdict.blame.stack_id, 0);
	}
}

TEST_F(blame, other_recorders_get_the_owner_at_the_start)
{
	struct kontend_stored stored = { .size = sizeof(stored), .id = 1 };
	struct kontend *plain = START();
	struct verdict verdict;

	EXPECT_BLAMED(self->device, &locks[0], 1, { 0, 12 }, { 4, 40 }, { 8 });
	verdict = verdict_on(plain, stage->roles[2].tid);
	EXPECT_EQ(verdict.key.holder.tid, stage->roles[0].tid);
	EXPECT_EQ(SUM(plain, .flags = KONTEND_FLAG_BLAME).rows, 0);
	EXPECT_EQ(kontend_get_stored(plain, &stored), -ENODATA);
}

/* The holders and the thread between them are all outside the filter. */
TEST(slow_a_filter_hides_no_hand_over)
{
	const struct role roles[] = { { 0, 60 }, { 4, 62 } };

	set_stage();
	for_each_lock(lock) {
		struct role victim = { .lock = lock };
		struct kontend *device;
		pid_t director;

		if (lock->hold != hold_semaphore && lock->hold != hold_socket)
			continue;
		device = START(.flags = BLAME, .nr_tids = 1, .tids = { gettid() });
		stage->roles[1].tid = 0;
		director = SYSTEM(fork());
		if (!director)
			_exit(!play(lock, roles, ARRAY_SIZE(roles)));
		while (!__atomic_load_n(&stage->roles[1].tid, __ATOMIC_ACQUIRE))
			usleep(1000);
		usleep(4000);
		act(&victim);
		SYSTEM(waitpid(director, NULL, 0));
		EXPECT_EQ(verdict_on(device, gettid()).key.holder.tid, stage->roles[0].tid);
		kontend_close(device);
	}
	semctl(stage->semaphores, 0, IPC_RMID);
}

/* The early waiter's ledger is freed under it, so nobody sees the release that wakes it. */
TEST(slow_a_waiter_that_is_older_than_the_recorder_hides_no_holder)
{
	struct kontend *device = START(.flags = BLAME), *plain = START();
	struct actor holder, early, late;

	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	wait_for_mutex(&early, -1);
	kontend_close(device);
	device = START(.flags = BLAME);
	wait_for_mutex(&late, -1);
	usleep(20000);
	release_mutex(&holder);
	MUST(actor_join(&early));
	MUST(actor_join(&late));
	EXPECT_EQ(verdict_on(plain, early.tid).key.holder.tid, holder.tid);
	EXPECT_GE(verdict_on(device, late.tid).ns, 20 * MS);
	EXPECT_EQ(verdict_on(device, late.tid).key.holder.tid, holder.tid);
}

/* The first three have their places before the module's hooks do. */
TEST(slow_a_queue_that_is_older_than_the_recorder_passes_on_its_slow_holder)
{
	const struct role roles[] = { { 0, 1 }, { 0 }, { 0 }, { 0 } };

	set_stage();
	for_each_lock(lock) {
		struct role *role = memcpy(stage->roles, roles, sizeof(roles));
		struct kontend *device = NULL;

		if (lock->hold != hold_traced &&
		    (lock->hold != hold_pthread_mutex || lock->detail == REMAPPED))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
			if (i == 3)
				device = START(.flags = BLAME);
			role[i].lock = lock;
			enter(&role[i]);
			usleep(4000);
		}
		usleep(30000);
		dismiss(&role[0]);
		join(role, ARRAY_SIZE(roles));
		printf("# %s\n", lock->name);
		EXPECT_EQ(verdict_on(device, role[3].tid).key.holder.tid, role[0].tid);
		kontend_close(device);
	}
	semctl(stage->semaphores, 0, IPC_RMID);
}

TEST_F(blame, slow_nobody_is_blamed_for_a_woken_waiter_that_has_no_cpu)
{
	struct actor holder, waiter, occupier;
	struct verdict verdict;
	uint64_t began;

	move_to(0);
	hold_mutex(&holder, FIXTURE_HOLD_ASLEEP);
	began = kontend_now_ns(self->device);
	wait_for_mutex(&waiter, 1);
	occupy_cpu(&occupier, 1);
	release_mutex(&holder);
	usleep(8 * (kontend_now_ns(self->device) - began) / 1000);
	MUST(-pthread_kill(occupier.thread, SIGUSR1));
	MUST(actor_join(&occupier));
	MUST(actor_join(&waiter));

	verdict = verdict_on(self->device, waiter.tid);
	EXPECT_EQ(verdict.key.holder.tid, 0);
	EXPECT_EQ(verdict.key.holder_state, KONTEND_HOLDER_NOBODY);
}

TEST_HARNESS_MAIN
