// SPDX-License-Identifier: GPL-2.0-or-later
/* To teach kontend a runtime, add its functions to the table below. */
#include "names/runtimes.h"

#include <fnmatch.h>

#include "layout/capture_items.h"
#include "names/elf_contents.h"
#include "util/alloc.h"

enum role {
	/*
	 * The frame gives a sleep its type, unless a frame further out does too. So a function that
	 * also runs its user's code needs a condition on its callee.
	 */
	MARKS,
	WRAPS, /* it leads to a lock of that type, and is not the code that wanted it */
	RELEASES, /* it lets go of a lock of that type, and is not the code that held it */
	HIDES, /* its lock waits cannot be told from idling */
	BEGINS, /* it has no caller, and no call frame information that says so */
};

/* Patterns are bash's extended ones, for whole names without parameters. "" matches no name. */
struct known_function {
	enum role role;
	unsigned int value; /* a KONTEND_LOCK_* or KONTEND_MARK_*; for HIDES a CAPTURE_HIDDEN_* */
	const char *function; /* NULL in the row that names all locks of a type */
	const char *callee; /* if set, the frame must have called this */
	const char *defines; /* if set, its file must define such a symbol, as it is mangled */
	const char *name; /* if set, the lock's */
};

/* A C library has several names for each function. */
#define LIBC(names) "?(__GI_)*(_)@(" names ")?(64)"
#define ABSEIL(names) "absl::?(*::)@(" names ")"
#define RUST(names) "?(<)std::@(" names ")"
#define IN_POSTGRES .defines = "PostmasterMain"
#define IN_CPYTHON .defines = "PyEval_RestoreThread"
#define IN_HOTSPOT .defines = "JVM_MonitorWait"

#define MUTEX KONTEND_LOCK_PTHREAD_MUTEX
#define FUTEX KONTEND_LOCK_FUTEX
#define IDLE KONTEND_MARK_IDLE
#define HEAVYWEIGHT KONTEND_LOCK_POSTGRES_LOCK

/* clang-format off */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
/* The first row that fits counts. */
static const struct known_function table[] = {
	/* glibc and musl */
	{ MARKS, MUTEX, LIBC("pthread_mutex_?(timed|clock|cond_)lock?(_full|_common)") },
	{ MARKS, MUTEX, LIBC("mtx_?(timed)lock") },
	{ MARKS, KONTEND_LOCK_PTHREAD_RWLOCK_READ, LIBC("pthread_rwlock_?(timed|clock)rdlock") },
	{ MARKS, KONTEND_LOCK_PTHREAD_RWLOCK_WRITE, LIBC("pthread_rwlock_?(timed|clock)wrlock") },
	{ MARKS, FUTEX, "?(__GI_)__lll_lock_wait_private" },
	{ MARKS, FUTEX, "__lock?(file)", .defines = "__unlock?(file)" },
	{ MARKS, KONTEND_MARK_CONDITION, LIBC("@(pthread_cond|cnd)_?(timed|clock)wait") },
	{ MARKS, IDLE, LIBC("pthread_barrier_wait|sem_?(timed|clock)wait") },
	{ MARKS, IDLE, LIBC("@(pthread|thrd)_?(timed|clock)join?(_np|_ex)") },
	{ BEGINS, 0, "@(start?(_c11)|libc_start_main_stage2|)", .defines = "__libc_start_main" },

	/* libstdc++ and libc++: atomics' waits, latches, barriers and futures */
	{ MARKS, IDLE, "std::?(__1::|__detail::)__@(atomic|platform|libcpp|waiter|wait)*",
	  .callee = SYSCALL_CALLEE },
	{ MARKS, IDLE, "std::@(latch|*barrier<*>|*semaphore*|atomic<*>|atomic_flag)::*@(wait|acquire)*",
	  .callee = SYSCALL_CALLEE },

	/* Rust */
	{ MARKS, FUTEX, RUST("sys*::@(Mutex|RwLock)?(>)::@(lock|read|write)_contended") },
	{ MARKS, IDLE, RUST("@(sys|sync)*::@(Condvar|Parker|Once|mp[ms]c)*|thread::*park*"),
	  .callee = "@(" SYSCALL_CALLEE "|std::sys::*::futex_wait)" },
	{ WRAPS, FUTEX, RUST("sync::*@(Mutex|RwLock|ReentrantLock)<*>::@(lock|read|write)") },
	{ WRAPS, FUTEX, RUST("sys*::Condvar?(>)::wait*|sync::*Condvar?(>)::wait*") },

	/* GLib */
	{ MARKS, FUTEX, "g_mutex_lock?(_slowpath)", .defines = "g_mutex_trylock" },
	{ MARKS, IDLE, "g_cond_wait?(_until)", .callee = SYSCALL_CALLEE },

	/* OpenMP. A thread at a barrier may run tasks. */
	{ MARKS, FUTEX, "@(GOMP_@(critical?(_name)|atomic)_start|omp_set_?(nest_)lock?(_))" },
	{ MARKS, FUTEX, "gomp_mutex_lock_slow" },
	{ MARKS, IDLE, "?(gomp_*)", .callee = SYSCALL_CALLEE, .defines = "GOMP_barrier" },

	/* oneTBB, whose idle workers sleep on what looks like a mutex */
	{ MARKS, IDLE, "?(tbb::detail::r1::*)", .callee = SYSCALL_CALLEE,
	  .defines = "_ZN3tbb6detail2r1*" },

	/* PostgreSQL. The names are those of pg_locks' types. */
	{ MARKS, KONTEND_LOCK_POSTGRES_LWLOCK, "LWLockAcquire", IN_POSTGRES },
	{ MARKS, KONTEND_LOCK_POSTGRES_LWLOCK, "LWLockAcquireOrWait", IN_POSTGRES, .name = "WALWrite" },
	{ MARKS, KONTEND_LOCK_POSTGRES_LWLOCK, "LWLockWaitForVar", IN_POSTGRES, .name = "WALInsert" },
	{ MARKS, HEAVYWEIGHT, "ProcSleep", IN_POSTGRES },
	{ WRAPS, HEAVYWEIGHT, "@(WaitOnLock|LockAcquire?(Extended))" },
	{ WRAPS, HEAVYWEIGHT, "XactLockTableWait", .name = "transactionid" },
	{ WRAPS, HEAVYWEIGHT, "VirtualXactLock", .name = "virtualxid" },
	{ WRAPS, HEAVYWEIGHT, "LockTuple", .name = "tuple" },
	{ WRAPS, HEAVYWEIGHT, "LockPage", .name = "page" },
	{ WRAPS, HEAVYWEIGHT, "LockRelationForExtension", .name = "extend" },
	{ WRAPS, HEAVYWEIGHT, "LockRelation?(Oid|Id|IdForSession)", .name = "relation" },
	{ WRAPS, HEAVYWEIGHT, "Lock@(Database|Shared)Object?(ForSession)", .name = "object" },
	{ WRAPS, HEAVYWEIGHT, "LockDatabaseFrozenIds", .name = "frozenid" },
	{ WRAPS, HEAVYWEIGHT, "SpeculativeInsertionWait", .name = "spectoken" },
	{ WRAPS, HEAVYWEIGHT, "LockApplyTransactionForSession", .name = "applytransaction" },
	{ WRAPS, HEAVYWEIGHT, "pg_advisory_?(xact_)lock*", .name = "advisory" },
	{ RELEASES, KONTEND_LOCK_POSTGRES_LWLOCK,
	  "@(PGSemaphoreUnlock|LWLock@(Wakeup|Release*|UpdateVar)|UnlockReleaseBuffer|WALInsertLockRelease)" },
	{ RELEASES, HEAVYWEIGHT, "@(SetLatch|Proc?(Lock)Wakeup|CleanUpLock|LockRelease*|ProcReleaseLocks)" },
	{ RELEASES, HEAVYWEIGHT,
	  "@(ReleaseLockIfHeld|ResourceOwnerRelease?(Internal)|Unlock@(Relation|Tuple|Page|*Object)*)" },

	/* CPython. Nothing but take_gil(), which may have no symbol, makes a timed condition wait. */
	{ WRAPS, KONTEND_LOCK_GIL, NULL, .name = "GIL" },
	{ MARKS, KONTEND_LOCK_GIL, "take_gil", IN_CPYTHON },
	{ MARKS, KONTEND_LOCK_GIL, "?(PyEval_RestoreThread|?(_)PyEval_Acquire@(Lock|Thread))",
	  .callee = LIBC("pthread_cond_timedwait"), IN_CPYTHON },
	{ WRAPS, KONTEND_LOCK_GIL, "@(PyEval_RestoreThread|?(_)PyEval_Acquire@(Lock|Thread))" },
	{ WRAPS, KONTEND_LOCK_GIL, "@(_PyThreadState_Attach|PyGILState_Ensure)" },
	{ RELEASES, KONTEND_LOCK_GIL,
	  "@(drop_gil*|PyEval_SaveThread|?(_)PyEval_Release@(Lock|Thread)|_PyThreadState_Detach)" },

	/* HotSpot. Its own functions would give one monitor several names, as methods get compiled. */
	{ WRAPS, KONTEND_LOCK_JAVA_MONITOR, NULL, .name = "synchronized" },
	{ MARKS, KONTEND_LOCK_JAVA_MONITOR, "ObjectMonitor::@(@(E|Ree)nterI|?(re)enter_internal)",
	  IN_HOTSPOT },
	{ WRAPS, KONTEND_LOCK_JAVA_MONITOR, "@(ObjectMonitor|*Synchronizer)::*@(enter|wait)*",
	  IN_HOTSPOT },
	{ WRAPS, KONTEND_LOCK_JAVA_MONITOR,
	  "@(*Runtime?(1)::@(monitorenter|monitor_enter_helper|complete_monitor_locking_C))" },
	{ WRAPS, KONTEND_LOCK_JAVA_MONITOR, "@(JVM_MonitorWait|jni_MonitorEnter)" },
	{ RELEASES, KONTEND_LOCK_JAVA_MONITOR,
	  "@(ObjectMonitor::@([Ee]xit*|complete_exit)|*Synchronizer::?(jni_)exit|*PlatformEvent::unpark)" },
	{ RELEASES, KONTEND_LOCK_JAVA_MONITOR,
	  "@(*Runtime?(1)::@(monitorexit|monitor_exit_helper|complete_monitor_unlocking_C)|jni_MonitorExit)" },
	{ HIDES, CAPTURE_HIDDEN_JAVA, "Unsafe_Park", IN_HOTSPOT },

	/* Go */
	{ BEGINS, 0, "runtime.@(goexit|mcall|morestack|mstart|rt0_go)?(.abi0)" },

	/* Abseil. Its waits for a condition take the mutex's slow path too. */
	{ MARKS, KONTEND_LOCK_ABSEIL_MUTEX, ABSEIL("Mutex::LockSlow") },
	{ MARKS, IDLE, ABSEIL("Mutex::@(?(Reader|Writer)LockWhen|Await)*") },
	{ MARKS, IDLE, ABSEIL("@(Notification::WaitFor*|BlockingCounter::Wait|Barrier::Block)") },
	{ WRAPS, KONTEND_LOCK_ABSEIL_MUTEX,
	  ABSEIL("Mutex::@(?(Reader|Writer)Lock|lock?(_shared)|Trans)|CondVar::Wait*") },
	{ WRAPS, KONTEND_LOCK_ABSEIL_MUTEX, ABSEIL("*MutexLock?(Maybe)::*MutexLock?(Maybe)") },
	{ RELEASES, KONTEND_LOCK_ABSEIL_MUTEX,
	  ABSEIL("Mutex::@(*[Uu]nlock*|Wakeup)|*MutexLock?(Maybe)::@(~*|Release)") },
	{ MARKS, FUTEX, ABSEIL("base_internal::SpinLock::SlowLock") },

	/* folly. Its batons, semaphores and queues sleep as its mutexes do. */
	{ MARKS, KONTEND_LOCK_FOLLY_MUTEX, "folly::@(SharedMutexImpl<*>|MicroLock@(Core|Base<*>))::*" },
	{ MARKS, KONTEND_LOCK_FOLLY_MUTEX, "folly::detail::distributed_mutex::*" },
	{ RELEASES, KONTEND_LOCK_FOLLY_MUTEX, "folly::@(LockedPtr<*>::@(~*|unlock)|detail::*[Ff]utexWake*)" },
	{ MARKS, IDLE, "folly::detail::?(*::native)[Ff]utexWaitImpl" },
};
/* clang-format on */

static bool matches(const char *pattern, const char *name)
{
	return pattern && !fnmatch(pattern, name, FNM_EXTMATCH);
}

static const struct known_function *find(enum role role, Elf *file, const char *function,
					 const char *callee)
{
	for (const struct known_function *row = table; row < table + ARRAY_SIZE(table); row++)
		if (row->role == role && (!row->callee || matches(row->callee, callee)) &&
		    matches(row->function, function) &&
		    (!row->defines || elf_defines(file, row->defines)))
			return row;
	return NULL;
}

unsigned int runtime_mark(Elf *file, const char *function, const char *callee)
{
	const struct known_function *row = find(MARKS, file, function, callee);

	return row ? row->value : KONTEND_MARK_NONE;
}

unsigned int runtime_hidden(Elf *file, const char *function)
{
	const struct known_function *row = find(HIDES, file, function, "");

	return row ? row->value : 0;
}

bool runtime_is_first_frame(Elf *file, const char *function)
{
	return find(BEGINS, file, function, "");
}

const char *runtime_lock_name(unsigned int type, const char *function)
{
	for (const struct known_function *row = table; row < table + ARRAY_SIZE(table); row++)
		if (row->name && row->value == type &&
		    (function ? matches(row->function, function) : !row->function))
			return row->name;
	return NULL;
}

bool runtime_is_lock_code(unsigned int type, const char *function)
{
	for (const struct known_function *row = table; row < table + ARRAY_SIZE(table); row++)
		if (row->role <= RELEASES && !row->callee &&
		    (row->value == type || row->value == KONTEND_MARK_CONDITION) &&
		    matches(row->function, function))
			return true;
	return false;
}
