// SPDX-License-Identifier: LGPL-2.1-or-later
/* The contended path. A wait is described before the lock is taken, so as not to prolong holds. */
#include <errno.h>
#include <fcntl.h>
#include <kontend/trace.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/trace/internal.h"
#include "lib/trace/lock_wait.h"
#include "lib/trace/stack_room.h"
#include "lib/trace/system.h"
#include "shim/next.h"

#define READERS (-1)
#define NR_KNOWN_THREADS 256
#define NAME_LASTS_NS 100000000

struct known_thread {
	bool busy; /* a thread that finds it busy reads the name itself */
	uint32_t tid;
	uint64_t until_ns;
	char comm[KONTEND_COMM_BYTES];
};

static struct known_thread known_threads[NR_KNOWN_THREADS];

/* The thread that holds @call's lock, READERS, or 0 if it is not known. */
static int find_holder(const struct shim_call *call)
{
	pthread_rwlock_t *rwlock = call->lock;
	unsigned int readers;

	if (call->type == KONTEND_LOCK_PTHREAD_MUTEX)
		return mutex_owner(call->lock);
	if (call->type == KONTEND_LOCK_PTHREAD_SPINLOCK)
		return 0;
	readers = PEEK(rwlock, __readers);
	if (readers & RWLOCK_WRITE_PHASE)
		return PEEK(rwlock, __cur_writer);
	return readers >> RWLOCK_READER_SHIFT ? READERS : 0;
}

/* open(), read() and close() are cancellation points, and snprintf() may allocate. */
static void read_comm(uint32_t tid, char comm[KONTEND_COMM_BYTES])
{
	char path[48], digits[12], *first = digits + sizeof(digits) - 1;
	long fd, length;

	for (*first = '\0'; tid; tid /= 10)
		*--first = (char)('0' + tid % 10);
	stpcpy(stpcpy(stpcpy(path, "/proc/self/task/"), first), "/comm");
	fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	length = syscall(SYS_read, fd, comm, KONTEND_COMM_BYTES);
	if (length > 0)
		comm[length - 1] = '\0';
	syscall(SYS_close, fd);
}

static void find_comm(struct kontend_task *task)
{
	struct known_thread *known = &known_threads[task->tid % NR_KNOWN_THREADS];
	uint64_t now_ns = kontend_time_ns();

	if (__atomic_test_and_set(&known->busy, __ATOMIC_ACQUIRE)) {
		read_comm(task->tid, task->comm);
		return;
	}
	if (known->tid != task->tid || now_ns > known->until_ns) {
		memset(known->comm, 0, sizeof(known->comm));
		read_comm(task->tid, known->comm);
		known->tid = task->tid;
		known->until_ns = now_ns + NAME_LASTS_NS;
	}
	memcpy(task->comm, known->comm, sizeof(task->comm));
	__atomic_clear(&known->busy, __ATOMIC_RELEASE);
}

static bool is_shared(const struct shim_call *call)
{
	if (call->type == KONTEND_LOCK_PTHREAD_MUTEX)
		return PEEK((pthread_mutex_t *)call->lock, __kind) & MUTEX_SHARED;
	return PEEK((pthread_rwlock_t *)call->lock, __shared);
}

/* Put @holder in @key. Its name is read now, as it may have exited when the wait is read. */
static void name_holder(const struct shim_call *call, int holder, struct kontend_key *key)
{
	if (holder == READERS)
		key->holder_state = KONTEND_HOLDER_READERS;
	if (holder <= 0)
		return;
	key->holder.tid = holder;
	if (is_shared(call) && tgkill((pid_t)key->waiter.pid, holder, 0))
		return;
	key->holder.pid = key->waiter.pid;
	find_comm(&key->holder);
}

/*
 * Set while the shim runs, as another preloaded library may take a lock in a function that the shim
 * calls. It is clear while the thread waits, when the thread may be cancelled or a signal handler
 * may jump away.
 */
static __thread INITIAL_EXEC bool inside;

static void set_inside(bool value)
{
	signal_barrier();
	inside = value;
	signal_barrier();
}

static __attribute__((noinline)) bool describe(const struct shim_call *call, struct app_wait *wait)
{
	int holder = find_holder(call), saved_errno = errno;

	if (!kontend_ring_prepare())
		return false;
	kontend_wait_begin(wait, call->type, call->lock, call->caller);
	kontend_wait_describe(wait);
	wait->record.lock_stamp = shim_stamp(call);
	name_holder(call, find_holder(call) ?: holder, &wait->record.wait.key);
	errno = saved_errno;
	return true;
}

static_assert(sizeof(struct app_open_wait) + sizeof(struct app_wait) <= APP_OPEN_WAIT_BYTES,
	      "any wait can be shown while it is open");

static void finish(const struct shim_call *call, struct app_wait *wait, uint64_t start_ns, int err)
{
	uint64_t wait_ns = kontend_time_ns() - start_ns;

	if (wait)
		kontend_wait_write(wait, wait_ns,
				   call->type == KONTEND_LOCK_PTHREAD_SPINLOCK ? wait_ns : 0,
				   err == EOWNERDEAD ? 0 : err);
	kontend_waits_add(call->type, wait_ns);
}

/* Time @call, and record it in @wait unless that is NULL. */
static int time_call(const struct shim_call *call, struct app_wait *wait)
{
	uint64_t start_ns, described_ns;
	bool described;
	int err;

	set_inside(true);
	start_ns = kontend_time_ns();
	described = wait && describe(call, wait);
	if (described)
		kontend_open_wait_show(&wait->record.wait.header, start_ns);
	described_ns = kontend_time_ns();
	set_inside(false);

	/* If the lock is free by now, the time so far went to describing and is no wait. */
	err = shim_try(call);
	if (err != EBUSY)
		start_ns = described_ns;
	if (err)
		err = shim_forward(call);

	set_inside(true);
	kontend_open_wait_hide();
	/* Any other error is a refusal, such as of a lock that the thread holds itself. */
	if (!err || err == ETIMEDOUT || err == EOWNERDEAD || err == ENOTRECOVERABLE)
		finish(call, described ? wait : NULL, start_ns, err);
	set_inside(false);
	return err;
}

static __attribute__((noinline)) int record_call(const struct shim_call *call)
{
	struct app_wait wait;

	return time_call(call, &wait);
}

/* A wait that is only in the totals is shown as dropped. */
int shim_wait(const struct shim_call *call)
{
	if (inside)
		return shim_forward(call);
	if (likely(kontend_stack_has(RECORD_STACK_BYTES)))
		return record_call(call);
	if (kontend_stack_has(TOTALS_STACK_BYTES))
		return time_call(call, NULL);
	kontend_waits_drop();
	return shim_forward(call);
}
