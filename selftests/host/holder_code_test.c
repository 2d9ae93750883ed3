// SPDX-License-Identifier: GPL-2.0-only
/* Where a holder's own code begins. In each stack, ">" marks that frame and "@" an application's. */
#include "kselftest_harness.h"
#include "capture/holder_code.h"
#include "capture/keys.h"
#include "capture/wrappers.h"
#include "names/runtimes.h"

#define WOKEN_BY_QUEUE "try_to_wake_up autoremove_wake_function __wake_up_common __wake_up "
#define WOKEN_BY_RT_MUTEX "try_to_wake_up rt_mutex_wake_up_q rt_mutex_slowunlock "

struct stack {
	struct capture *capture;
	uint32_t frames[16];
	size_t count;
	size_t first;
};

/* Functions of the C library start with "@@". */
static struct stack parse(const char *text)
{
	struct stack stack = { .capture = capture_new() };
	char *copy = strdupa(text), *name;

	while ((name = strsep(&copy, " "))) {
		struct capture_frame frame = { 0 };
		size_t marks;

		if (*name == '>') {
			stack.first = stack.count;
			name++;
		}
		marks = strspn(name, "@");
		frame.user = marks > 0;
		frame.address = *name != '[';
		frame.function = capture_add_text(stack.capture, name + marks);
		if (marks)
			frame.object =
				capture_add_text(stack.capture, marks > 1 ? "/libc.so.6" : "/db");
		stack.frames[stack.count++] = capture_add_frame(stack.capture, &frame);
	}
	return stack;
}

TEST(a_release_starts_at_the_code_that_let_go)
{
	/* clang-format off */
	static const struct {
		unsigned int type;
		const char *stack;
	} releases[] = {
		{ KONTEND_LOCK_MUTEX, "__traceiter_sched_waking try_to_wake_up wake_up_q __mutex_unlock_slowpath >pipe_write vfs_write" },
		{ KONTEND_LOCK_MUTEX, "try_to_wake_up renamed_waker __mutex_unlock_slowpath __f_unlock_pos >ksys_read @@read" },
		{ KONTEND_LOCK_MUTEX, "try_to_wake_up wake_up_q __mutex_unlock_slowpath __rtnl_unlock netdev_run_todo >tun_chr_close __fput" },
		{ KONTEND_LOCK_RWSEM_WRITE, "try_to_wake_up wake_up_q rwsem_wake up_read >m_stop seq_read_iter" },
		{ KONTEND_LOCK_RWSEM_READ, "try_to_wake_up wake_up_q rwsem_downgrade_wake downgrade_write >do_vmi_align_munmap __vm_munmap" },
		{ KONTEND_LOCK_RWSEM_WRITE, "try_to_wake_up wake_up_q rwsem_wake up_write xfs_iunlock >xfs_file_buffered_write vfs_write" },
		{ KONTEND_LOCK_RWSEM_WRITE, "try_to_wake_up wake_up_q rwsem_wake up_write >do_munlock __x64_sys_munlock" },
		{ KONTEND_LOCK_RWSEM_WRITE, "try_to_wake_up rt_mutex_wake_up_q __rwbase_read_unlock >m_stop seq_read_iter" },
		{ KONTEND_LOCK_RT_MUTEX, WOKEN_BY_RT_MUTEX "rt_spin_unlock >__wake_up_common_lock percpu_up_write thaw_super" },
		{ KONTEND_LOCK_RT_MUTEX, WOKEN_BY_RT_MUTEX "up_write >vm_mmap_pgoff do_syscall_64" },
		{ KONTEND_LOCK_PERCPU_RWSEM_READ, "try_to_wake_up percpu_rwsem_wake_function __wake_up_common __wake_up percpu_up_write >thaw_super_locked do_vfs_ioctl" },
		{ KONTEND_LOCK_PERCPU_RWSEM_WRITE, "try_to_wake_up rcuwait_wake_up mnt_drop_write >do_unlinkat __x64_sys_unlink" },
		{ KONTEND_LOCK_SEMAPHORE, "try_to_wake_up wake_up_q up xfs_buf_unlock >xfs_buf_item_release xlog_cil_commit" },
		{ KONTEND_LOCK_SEMAPHORE, "try_to_wake_up up __up_console_sem >console_unlock vprintk_emit" },
		{ KONTEND_LOCK_SOCKET, WOKEN_BY_QUEUE "release_sock >tcp_sendmsg __sys_sendto" },
		{ KONTEND_LOCK_FOLIO, "try_to_wake_up wake_page_function __wake_up_common folio_wake_bit >ext4_da_write_end generic_perform_write" },
		{ KONTEND_LOCK_BIT, WOKEN_BY_QUEUE "wake_up_bit unlock_buffer >ext4_commit_super ext4_freeze" },
		{ KONTEND_LOCK_JOURNAL, WOKEN_BY_QUEUE "stop_this_handle jbd2_journal_stop __ext4_journal_stop >ext4_fallocate vfs_fallocate" },
		{ KONTEND_LOCK_JOURNAL, WOKEN_BY_QUEUE ">jbd2_journal_commit_transaction kjournald2" },
		{ KONTEND_LOCK_FD_TABLE, WOKEN_BY_QUEUE ">expand_files alloc_fd" },
		{ KONTEND_LOCK_FILE, WOKEN_BY_QUEUE "__locks_wake_up_blocks locks_unlink_lock_ctx flock_lock_inode locks_lock_inode_wait >__do_sys_flock @@flock @main" },
		{ KONTEND_LOCK_FILE, WOKEN_BY_QUEUE "__locks_wake_up_blocks locks_unlink_lock_ctx posix_lock_inode >locks_remove_posix filp_flush @@close" },
		{ KONTEND_LOCK_SYSV_SEMAPHORE, "try_to_wake_up wake_up_q __do_semtimedop do_semtimedop >__x64_sys_semtimedop @@semop" },
		{ KONTEND_LOCK_PTHREAD_MUTEX, "try_to_wake_up wake_up_q >futex_wake exit_robust_list" },
		{ KONTEND_LOCK_SPINLOCK, "__traceiter_contended_release queued_spin_release_traced _raw_spin_unlock_irqrestore >try_to_wake_up wake_up_q" },
		{ KONTEND_LOCK_SPINLOCK, ">__wake_up_common_lock pipe_write" },
		{ KONTEND_LOCK_MUTEX, "try_to_wake_up >wake_up_q [truncated]" },
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		struct stack stack = parse(releases[i].stack);

		EXPECT_EQ(stack.first, holder_code_count_release(stack.capture, releases[i].type,
								 stack.frames, stack.count))
		TH_LOG("%s", releases[i].stack);
		capture_free(stack.capture);
	}
}

TEST(a_stopped_holder_starts_where_it_was)
{
	static const char *const stacks[] = {
		"__schedule schedule >do_nanosleep hrtimer_nanosleep @@nanosleep",
		"__schedule schedule io_schedule_timeout >wait_for_completion_io submit_bio_wait",
		"__schedule __cond_resched >smaps_pte_range walk_pgd_range",
		"__schedule schedule irqentry_exit_to_user_mode asm_sysvec_reschedule_ipi >@rebuild @main",
		"look sysvec_call_function_single asm_sysvec_call_function_single net_rx_action asm_common_interrupt >memset clear_page",
		"__switch_to __schedule preempt_schedule_irq el1_interrupt el1h_64_irq >copy_page do_wp_page",
	};

	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		struct stack stack = parse(stacks[i]);

		EXPECT_EQ(stack.first,
			  holder_code_count_stop(stack.capture, stack.frames, stack.count))
		TH_LOG("%s", stacks[i]);
		capture_free(stack.capture);
	}
}

/* The holder's caller in a site of @type, once it has been read from a file. */
static const char *caller(unsigned int type, const char *text)
{
	struct stack stack = parse(text);
	struct capture_site site = { .type = type };
	static char *label;

	site.holder_stack = capture_add_stack(stack.capture, stack.frames, stack.count);
	wrappers_skip(stack.capture, &site);
	free(label);
	label = key_label(stack.capture, KEY_HOLDER_CALLER, capture_add_site(stack.capture, &site),
			  0);
	capture_free(stack.capture);
	return label;
}

TEST(an_applications_lock_is_held_by_its_own_code)
{
	EXPECT_STREQ("rotate", caller(KONTEND_LOCK_FILE, "__do_sys_flock @@flock @rotate @main"));
	EXPECT_STREQ("rotate", caller(KONTEND_LOCK_FILE, "locks_remove_flock @close @rotate"));
	EXPECT_STREQ("unknown", caller(KONTEND_LOCK_PTHREAD_MUTEX, "@@__lll_lock_wake"));
	EXPECT_STREQ("exit_sem", caller(KONTEND_LOCK_SYSV_SEMAPHORE, "exit_sem do_exit"));
	EXPECT_STREQ("mallinfo2", caller(KONTEND_LOCK_FUTEX, "@@mallinfo2 @main"));
	EXPECT_STREQ("m_stop", caller(KONTEND_LOCK_RWSEM_WRITE, "m_stop @@read @main"));
	EXPECT_STREQ("move", caller(KONTEND_LOCK_PTHREAD_MUTEX,
				    "futex_wait @@pthread_mutex_lock @std::mutex::lock @move"));
}

TEST(users_wrappers_apply_to_a_stored_holder)
{
	wrappers_add("put_latch");
	EXPECT_STREQ("split",
		     caller(KONTEND_LOCK_PTHREAD_MUTEX, "@put_latch @Guard::~Guard @split"));
	EXPECT_STREQ("std::sort", caller(KONTEND_LOCK_PTHREAD_MUTEX, "@std::sort @split"));
}

TEST(what_only_unlocks_is_a_wrapper)
{
	static const char *const wrappers[] = {
		"__lll_lock_wake",
		"__unlock",
		"rocksdb::port::Mutex::Unlock",
		"rocksdb::port::RWMutex::ReadUnlock",
		"rocksdb::MutexLock::~MutexLock",
		"boost::lock_guard<boost::mutex>::~lock_guard",
		"core::ptr::drop_in_place<std::sync::MutexGuard<u32>>",
		"<std::sync::MutexGuard<T> as core::ops::drop::Drop>::drop",
		"g_mutex_unlock_slowpath",
		"sqlite3_mutex_leave",
	};
	static const char *const callers[] = {
		"Table::~Table", "Cache::Release", "core::ptr::drop_in_place<db::Table>",
		"mallinfo2",	 "close",	   "munlock",
	};

	for (size_t i = 0; i < ARRAY_SIZE(wrappers); i++)
		EXPECT_STREQ(wrappers[i], is_wrapper(wrappers[i]) ? wrappers[i] : "a caller");
	for (size_t i = 0; i < ARRAY_SIZE(callers); i++)
		EXPECT_STREQ(callers[i], is_wrapper(callers[i]) ? "a wrapper" : callers[i]);
}

TEST(runtimes_releases_are_lock_code)
{
	EXPECT_TRUE(runtime_is_lock_code(KONTEND_LOCK_POSTGRES_LWLOCK, "LWLockRelease"));
	EXPECT_TRUE(runtime_is_lock_code(KONTEND_LOCK_POSTGRES_LOCK, "LockReleaseAll"));
	EXPECT_FALSE(runtime_is_lock_code(KONTEND_LOCK_POSTGRES_LOCK, "CommitTransaction"));
	EXPECT_TRUE(runtime_is_lock_code(KONTEND_LOCK_GIL, "drop_gil"));
	EXPECT_TRUE(runtime_is_lock_code(KONTEND_LOCK_JAVA_MONITOR, "ObjectMonitor::exit"));
	EXPECT_TRUE(runtime_is_lock_code(KONTEND_LOCK_ABSEIL_MUTEX,
					 "absl::debian3::Mutex::UnlockSlow"));
	EXPECT_TRUE(runtime_is_lock_code(KONTEND_LOCK_FOLLY_MUTEX,
					 "folly::SharedMutexImpl<false>::unlock"));
}

TEST_HARNESS_MAIN
