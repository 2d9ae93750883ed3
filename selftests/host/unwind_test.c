// SPDX-License-Identifier: GPL-2.0-only
/* The table of runtimes, and the rules that are inferred from code. */
#include <dlfcn.h>
#include <fcntl.h>

#include "kselftest_harness.h"
#include "names/elf_contents.h"
#include "names/epilogue.h"
#include "names/frame_rules.h"
#include "names/instruction.h"
#include "names/runtimes.h"

#define NONE KONTEND_MARK_NONE
#define IDLE KONTEND_MARK_IDLE

static Elf *open_elf(const char *path)
{
	elf_version(EV_CURRENT);
	return elf_begin(open(path, O_RDONLY), ELF_C_READ_MMAP, NULL);
}

TEST(marks)
{
	static const struct {
		unsigned int mark;
		const char *function;
		const char *callee;
	} frames[] = {
		{ KONTEND_LOCK_PTHREAD_MUTEX, "__GI___pthread_mutex_lock" },
		{ KONTEND_LOCK_PTHREAD_MUTEX, "___pthread_mutex_clocklock64" },
		{ KONTEND_MARK_CONDITION, "___pthread_cond_timedwait64" },
		{ KONTEND_LOCK_FUTEX, "std::sys::unix::locks::futex_mutex::Mutex::lock_contended" },
		{ KONTEND_LOCK_FUTEX, "<std::sys::sync::rwlock::futex::RwLock>::write_contended" },
		{ IDLE, "std::sys::sync::once::futex::Once::call", "syscall" },
		{ IDLE, "std::__atomic_futex_unsigned_base::_M_futex_wait_until", "syscall" },
		{ IDLE, "g_cond_wait", "syscall" },
		{ KONTEND_LOCK_ABSEIL_MUTEX, "absl::lts_20240722::Mutex::LockSlow" },
		{ IDLE, "absl::Mutex::LockWhenCommon" },
		{ KONTEND_LOCK_FOLLY_MUTEX, "folly::MicroLockCore::lockSlowPath" },
		{ KONTEND_LOCK_FOLLY_MUTEX,
		  "folly::SharedMutexImpl<false, void, std::atomic, folly::SharedMutexPolicyDefault>::wakeRegisteredWaitersImpl" },
		{ KONTEND_LOCK_FOLLY_MUTEX,
		  "folly::detail::distributed_mutex::DistributedMutex<std::atomic, true>::lock" },
		{ IDLE, "folly::detail::futexWaitImpl" },
		{ IDLE, "folly::detail::(anonymous namespace)::nativeFutexWaitImpl" },

		/* These run their users' code, or retake a lock. */
		{ NONE, "std::sys::sync::once::futex::Once::call", "app::init" },
		{ NONE, "g_cond_wait", "g_mutex_lock" },
		{ NONE, "std::thread::_State_impl<std::thread::_Invoker<F> >::_M_run", "syscall" },
		/* These are users' own. This program is no PostgreSQL, CPython or JVM. */
		{ NONE, "my_pthread_mutex_lock" },
		{ NONE, "pthread_mutex_lock_all" },
		{ NONE, "app::absl::Mutex::LockSlow" },
		{ NONE, "ProcSleep" },
		{ NONE, "take_gil" },
		{ NONE, "ObjectMonitor::EnterI" },
		{ NONE, "", "pthread_cond_timedwait" },
		{ NONE, "", "syscall" },
	};
	Elf *self = open_elf("/proc/self/exe");

	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		EXPECT_EQ(frames[i].mark,
			  runtime_mark(self, frames[i].function, frames[i].callee ?: ""))
		TH_LOG("%s", frames[i].function);
	}
}

TEST(names)
{
	EXPECT_STREQ("GIL", runtime_lock_name(KONTEND_LOCK_GIL, NULL));
	EXPECT_STREQ("extend",
		     runtime_lock_name(KONTEND_LOCK_POSTGRES_LOCK, "LockRelationForExtension"));
	EXPECT_EQ(NULL, runtime_lock_name(KONTEND_LOCK_POSTGRES_LOCK, NULL));
	EXPECT_EQ(NULL, runtime_lock_name(KONTEND_LOCK_POSTGRES_LWLOCK, "XactLockTableWait"));
	EXPECT_TRUE(runtime_is_lock_code(KONTEND_LOCK_POSTGRES_LOCK, "LockAcquireExtended"));
	EXPECT_FALSE(runtime_is_lock_code(KONTEND_LOCK_POSTGRES_LOCK, "heap_update"));
	EXPECT_FALSE(runtime_is_lock_code(KONTEND_LOCK_GIL, ""));
}

struct score {
	unsigned int right;
	unsigned int wrong;
	unsigned int none;
};

static void judge_call(Elf *file, Dwarf_CFI *cfi, uint64_t next, struct score *score)
{
	struct kontend_unwind_rule truth, rule;

	if (!frame_rule(file, cfi, next - 1, &truth) || truth.base < KONTEND_BASE_SP)
		return;
	rule = epilogue_rule(file, next, true);
	/* A frame of a fixed size with a frame pointer has two right rules. */
	if (rule.base < KONTEND_BASE_SP)
		score->none++;
	else if (!memcmp(&rule, &truth, sizeof(rule)))
		score->right++;
	else if (rule.base == truth.base)
		score->wrong++;
}

/*
 * The compiler's call frame information is the answer, for each call in the C library, or in
 * $LIBRARY. A wrong rule is of a call that never returns, and a walk refuses it unless it leads to
 * a return address by chance.
 */
TEST(inferred_rules_agree_with_the_compilers)
{
	struct instruction instruction;
	struct score score = { 0 };
	GElf_Phdr segment;
	Dwarf_CFI *cfi;
	Dl_info libc;
	Elf *file;

	ASSERT_NE(0, dladdr(dlsym(RTLD_NEXT, "qsort"), &libc));
	file = open_elf(getenv("LIBRARY") ?: libc.dli_fname);
	cfi = dwarf_getcfi_elf(file);
	for (int i = 0; gelf_getphdr(file, i, &segment); i++) {
		uint64_t address = segment.p_vaddr;

		while (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		       address < segment.p_vaddr + segment.p_filesz) {
			address += instruction_at(file, address, &instruction) ?
					   instruction.length :
					   1;
			if (instruction.flow == FLOW_CALL)
				judge_call(file, cfi, address, &score);
		}
	}
	TH_LOG("%u right, %u wrong, %u without a rule", score.right, score.wrong, score.none);
	EXPECT_GT(score.right, 3 * score.none);
	EXPECT_LT(score.wrong, score.right / 1000);
}

TEST_HARNESS_MAIN
