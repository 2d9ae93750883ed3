// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/holder_code.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "capture/lock_types.h"
#include "capture/wrappers.h"
#include "util/alloc.h"

/* A lock's own functions begin within this many frames. */
#define MAX_WAKING_FRAMES 8

#define TYPE(name) (1U << KONTEND_LOCK_##name)
#define RWSEMS (TYPE(RWSEM_READ) | TYPE(RWSEM_WRITE))
#define PERCPU_RWSEMS (TYPE(PERCPU_RWSEM_READ) | TYPE(PERCPU_RWSEM_WRITE))

/* Patterns are bash's extended ones, for names without a compiler's suffix. */
/* clang-format off */
#define TRACING "__traceiter_*|*trace_contended_release*"
#define WAKING "@(" TRACING "|try_to_wake_up|wake_up_@(q|process|state|bit|var)|__wake_up*|" \
	"*_wake_function|wake_@(page|bit)_function|rcuwait_wake_up|swake_up_*)"
/* Subsystems' functions that only unlock. console_unlock() prints too. */
#define WRAPPING "@(!(console)_?(i)unlock?(_irq*|_bh|_pos)|unlock_@(rename|two_nondirectories)|" \
	"f2fs_up_*|netdev_run_todo)"
#define RWSEM_RELEASE \
	"rwsem_*wake|?(__)rwbase_*@(unlock|downgrade)|?(__)@(up_read*|up_write|downgrade_write)"

static const struct {
	uint32_t types;
	const char *functions;
} releases[] = {
	{ KONTEND_SPINNING_TYPES,
	  "@(" TRACING "|?(_|__|do_)raw_@(spin|read|write)_unlock*|*queued_@(spin|read|write)_@(unlock|release)*)" },
	/* With PREEMPT_RT all of these, and spinlocks too, are made of rt-mutexes. */
	{ TYPE(MUTEX) | RWSEMS | TYPE(RT_MUTEX),
	  "@(?(__)?(ww_|rt_)mutex_*unlock*|rt_mutex_@(wake_up_q|postunlock)|rt_@(spin|read|write)_unlock|" RWSEM_RELEASE ")" },
	{ PERCPU_RWSEMS,
	  "?(__)@(percpu_up_@(read|write)|@(sb|file|kiocb)_end_write|mnt_drop_write?(_file))" },
	{ TYPE(SEMAPHORE), "?(__)up?(_console_sem)" },
	{ TYPE(SOCKET), "@(?(sockopt_)release_sock|?(__)unlock_sock_fast)" },
	{ TYPE(FOLIO), "@(folio_@(wake?(_bit)|unlock|end_read)|unlock_page)" },
	{ TYPE(BIT), "unlock_buffer" },
	{ TYPE(JOURNAL),
	  "@(stop_this_handle|jbd2_journal_@(stop|unlock_updates)|__ext4_journal_stop|xlog_grant_head_wake*|xfs_log_space_wake)" },
	{ TYPE(VMA), "?(__)vma_@(refcount_put|end_read)" },
	{ TYPE(FILE),
	  "@(?(__)locks_@(wake_up_blocks|@(unlink|delete)_lock_ctx|delete_block)|@(locks|flock|posix|vfs|do)_lock_@(inode|file)?(_wait))" },
	{ TYPE(SYSV_SEMAPHORE), "@(?(__)do|ksys)_semtimedop" },
};

#define INTERRUPT_ENTRY "@(asm_sysvec_*|asm_common_interrupt|exc_xen_hypervisor_callback|" \
	"fred_extint|el[01][ht]_@(32|64)_irq)"
#define STOPPING "@(__switch_to|?(__)schedule|?(io_)schedule?(_timeout*|_hrtimeout*)|" \
	"schedule_@(preempt_disabled|rtlock)|rt_mutex_schedule|preempt_schedule*|" \
	"?(__|dynamic_)cond_resched*|*exit_to_user_mode*|*fred_entry*)"
/* In a program that is linked statically, only its name tells a function of the C library. */
#define SYSTEM_CALLS "@(__*|_IO_*|close|open?(at)?(64)|pause|?(u|nano|clock_nano)sleep|" \
	"?(p)@(read|write)?(v)?(64)|f?(data)sync|?(p)@(poll|select)|epoll_?(p)wait|" \
	"recv?(from|msg)|send?(to|msg)|connect|accept?(4)|wait@(pid|4)|ioctl|kill)"
/* clang-format on */

/* Is frame @index the kernel's, and of a function that matches @pattern? */
static bool is_in(const struct capture *capture, const uint32_t *frames, size_t index,
		  const char *pattern)
{
	const struct capture_frame *frame = capture_frame(capture, frames[index]);

	return !frame->user &&
	       !fnmatch(pattern, capture_string(capture, frame->function), FNM_EXTMATCH);
}

/* The last of @frames that may begin a stack. A mark, such as that of a cut, may not. */
static size_t find_last(const struct capture *capture, const uint32_t *frames, size_t count)
{
	while (count > 1 && !capture_frame(capture, frames[count - 1])->address)
		count--;
	return count ? count - 1 : 0;
}

size_t holder_code_count_release(const struct capture *capture, unsigned int type,
				 const uint32_t *frames, size_t count)
{
	size_t last = find_last(capture, frames, count), first = 0;
	const char *own = "!(*)";

	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		if (lock_type_in(type, releases[i].types))
			own = releases[i].functions;
	}
	/* A spinlock wakes nobody, so code that does was itself the holder. */
	if (!lock_type_in(type, KONTEND_SPINNING_TYPES)) {
		while (first < last && is_in(capture, frames, first, WAKING))
			first++;
		/* A kernel may have waking functions that are not listed. */
		for (size_t i = first; i < MIN(last, MAX_WAKING_FRAMES); i++) {
			if (is_in(capture, frames, i, own)) {
				first = i;
				break;
			}
		}
	}
	while (first < last &&
	       (is_in(capture, frames, first, own) || is_in(capture, frames, first, WRAPPING)))
		first++;
	return first;
}

bool is_interrupt_entry(const char *function)
{
	return !fnmatch(INTERRUPT_ENTRY, function, FNM_EXTMATCH);
}

size_t holder_code_count_stop(const struct capture *capture, const uint32_t *frames, size_t count)
{
	size_t last = find_last(capture, frames, count), first = 0;

	for (size_t i = 0; i < last; i++) {
		if (is_in(capture, frames, i, INTERRUPT_ENTRY))
			first = i + 1;
	}
	while (first < last && is_in(capture, frames, first, STOPPING))
		first++;
	return first;
}

/*
 * Without a sample, a walk through unknown code gets no further than the unlock itself, or the
 * C library's system call under it.
 */
static bool ends_in_unlock(const struct capture *capture, const uint32_t *frames, size_t count)
{
	const struct capture_frame *frame = capture_frame(capture, frames[0]);
	const char *function = capture_string(capture, frame->function);

	if (!frame->user || find_last(capture, frames, count))
		return false;
	return is_wrapper(function) ||
	       (is_c_library(capture_string(capture, frame->object)) &&
		(!frame->function || !fnmatch(SYSTEM_CALLS, function, FNM_EXTMATCH)));
}

/* The kernel and the C library say how an application's lock was held, but not by what code. */
uint32_t holder_code_caller(const struct capture *capture, uint32_t stack, bool is_application)
{
	size_t count, first = 0;
	const uint32_t *frames = capture_stack(capture, stack, &count);

	if (!count || ends_in_unlock(capture, frames, count))
		return 0;
	if (!is_application || capture_frame(capture, frames[0])->user)
		return frames[0];
	for (; first < count; first++) {
		const struct capture_frame *frame = capture_frame(capture, frames[first]);

		if (frame->user && frame->object &&
		    !is_c_library(capture_string(capture, frame->object)) &&
		    fnmatch(SYSTEM_CALLS, capture_string(capture, frame->function), FNM_EXTMATCH))
			return frames[first +
				      wrappers_count(capture, frames + first, count - first)];
	}
	return frames[0];
}
