// SPDX-License-Identifier: LGPL-2.1-or-later
#include "shim/holder.h"

#include <fcntl.h>
#include <kontend/trace.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/glibc.h"

#define NR_KNOWN_THREADS 256
#define NAME_LASTS_NS 100000000

struct known_thread {
	bool busy; /* whoever finds it so does without it */
	uint32_t tid;
	uint64_t until_ns;
	char comm[KONTEND_COMM_BYTES];
};

static struct known_thread known_threads[NR_KNOWN_THREADS];

int shim_holder(const struct shim_call *call)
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
	return readers >> RWLOCK_READER_SHIFT ? SHIM_READERS : 0;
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

void shim_name_holder(const struct shim_call *call, int holder, struct kontend_key *key)
{
	if (holder == SHIM_READERS)
		key->holder_state = KONTEND_HOLDER_READERS;
	if (holder <= 0)
		return;
	key->holder.tid = holder;
	if (is_shared(call) && tgkill((pid_t)key->waiter.pid, holder, 0))
		return;
	key->holder.pid = key->waiter.pid;
	find_comm(&key->holder);
}
