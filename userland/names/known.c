// SPDX-License-Identifier: GPL-2.0-or-later
#include "names/known.h"

#include <linux/kontend.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "capture/lock_types.h"
#include "shared/lock_functions.h"
#include "util/alloc.h"

/* Lists are words with a space between them. */
struct type_list {
	const char *type;
	const char *words;
};

static const struct type_list cache_types[] = {
	{ "backing_file", "bfilp" },
	{ "cred", "cred_jar" },
	{ "epitem", "eventpoll_epi" },
	{ "eppoll_entry", "eventpoll_pwq" },
	{ "fasync_struct", "fasync_cache" },
	{ "fib6_node", "fib6_nodes" },
	{ "file", "filp" },
	{ "file_lock_context", "file_lock_ctx" },
	{ "files_struct", "files_cache" },
	{ "fs_struct", "fs_cache" },
	{ "inet_bind2_bucket", "tcp_bind2_bucket" },
	{ "inet_bind_bucket", "tcp_bind_bucket" },
	{ "inet_sock", "PING" },
	{ "journal_head", "jbd2_journal_head" },
	{ "k_itimer", "posix_timers_cache" },
	{ "kmem_cache", "kmem_cache" },
	{ "mount", "mnt_cache" },
	{ "mptcp6_sock", "MPTCPv6" },
	{ "mptcp_sock", "MPTCP" },
	{ "net", "net_namespace" },
	{ "raw6_sock", "RAWv6 PINGv6" },
	{ "raw_sock", "RAW" },
	{ "rt6_info", "ip6_dst_cache" },
	{ "sighand_struct", "sighand_cache" },
	{ "signal_struct", "signal_cache" },
	{ "socket_alloc", "sock_inode_cache" },
	{ "tcp6_sock", "TCPv6" },
	{ "tcp_sock", "TCP" },
	{ "udp6_sock", "UDPv6 UDPLITEv6" },
	{ "udp_sock", "UDP UDP-Lite" },
	{ "unix_sock", "UNIX UNIX-STREAM" },
};

/* Other variables are called after their structures, or have their own types in BTF. */
static const struct type_list variable_types[] = {
	{ "cgroup_root", "cgrp_dfl_root" },
	{ "files_struct", "init_files" },
	{ "fs_struct", "init_fs" },
	{ "inet_hashinfo", "tcp_hashinfo" },
	{ "ipc_namespace", "init_ipc_ns" },
	{ "mm_struct", "init_mm" },
	{ "net", "init_net" },
	{ "pglist_data", "contig_page_data" },
	{ "pid_namespace", "init_pid_ns" },
	{ "root_domain", "def_root_domain" },
	{ "task_group", "root_task_group" },
	{ "user_namespace", "init_user_ns" },
	{ "user_struct", "root_user" },
	{ "wb_domain", "global_wb_domain" },
};

/*
 * To be listed here, a function must take no lock in another allocated structure of
 * the same size class: not itself, nor through a helper, an inline or a tail call.
 * That rules out process_one_work(), and the pollers below.
 */
static const struct type_list caller_types[] = {
	{ "pipe_inode_info",
	  "pipe_read pipe_write anon_pipe_read anon_pipe_write anon_pipe_prefill_and_lock anon_pipe_trim_and_unlock pipe_resize_ring fifo_pipe_read fifo_pipe_write pipe_poll pipe_release pipe_ioctl pipe_fcntl pipe_lock pipe_unlock pipe_double_lock pipe_wait_readable pipe_wait_writable fifo_open" },
	{ "eventpoll",
	  "ep_poll ep_poll_callback ep_send_events ep_start_scan ep_done_scan do_epoll_wait epoll_sendevents ep_modify ep_remove_epi ep_loop_check_proc" },
	{ "eventfd_ctx", "eventfd_read eventfd_write eventfd_signal eventfd_signal_mask" },
	{ "timerfd_ctx",
	  "timerfd_read timerfd_read_iter timerfd_triggered timerfd_tmrproc timerfd_alarmproc do_timerfd_settime" },
	{ "mem_cgroup_per_node",
	  "folio_lruvec_lock folio_lruvec_lock_irq folio_lruvec_lock_irqsave shrink_lruvec shrink_inactive_list shrink_active_list evict_folios lru_note_cost" },
	{ "super_block",
	  "inode_sb_list_add new_inode evict evict_inodes sb_mark_inode_writeback sb_clear_inode_writeback iterate_supers __iterate_supers super_lock grab_super freeze_super mnt_want_write lock_rename lock_rename_child unlock_rename do_renameat2 filename_renameat2 __start_renaming start_renaming_dentry start_renaming_two_dentries" },
	{ "shmem_sb_info",
	  "shmem_reserve_inode shmem_free_inode shmem_evict_inode shmem_get_inode __shmem_get_inode shmem_statfs shmem_inode_acct_blocks shmem_inode_unacct_blocks shmem_recalc_inode" },
	{ "list_lru_node",
	  "list_lru_add list_lru_add_irq list_lru_add_obj list_lru_del list_lru_del_obj list_lru_lock list_lru_lock_irq list_lru_lock_irqsave list_lru_walk_one list_lru_walk_one_irq list_lru_walk_node __list_lru_walk_one lock_list_lru_of_memcg" },
	{ "virtio_chan", "p9_virtio_request p9_virtio_zc_request req_done" },
	{ "p9_client", "p9_tag_alloc p9_tag_remove p9_req_put p9_fid_create p9_fid_destroy" },
	{ "kernfs_root",
	  "kernfs_iop_permission kernfs_iop_getattr kernfs_iop_lookup kernfs_dop_revalidate kernfs_fop_readdir kernfs_add_one kernfs_activate kernfs_remove kernfs_remove_by_name_ns kernfs_find_and_get_ns" },
	{ "worker_pool", "__queue_work worker_thread wq_worker_sleeping" },
	{ "journal_s",
	  "start_this_handle jbd2_journal_commit_transaction jbd2_log_wait_commit jbd2_journal_dirty_metadata jbd2_journal_get_create_access" },
	{ "file", "__fdget_pos fdget_pos __f_unlock_pos" },
};

/*
 * These take a lock of an eventpoll, or that of any file's wait queue. A pipe and an eventpoll can
 * be alike in size and have their queues at the same offsets, but only the pipe is accounted.
 */
static const char pollers[] =
	"do_epoll_ctl do_epoll_ctl_file ep_insert ep_remove ep_remove_wait_queue ep_unregister_pollwait ep_clear_and_put eventpoll_release_file ep_ptable_queue_proc __ep_eventpoll_poll __pollwait poll_freewait";

/* The queues of an eventpoll are left out, as many a driver's unaccounted structure has one. */
#define POLLED_LOCKS \
	"pipe_inode_info.rd_wait.lock pipe_inode_info.wr_wait.lock eventpoll.mtx eventpoll.lock"

/* Since 6.13 each cgroup's list has a lock of its own, in an array after an rcu_head. */
static const struct node_array list_lru_arrays[] = {
	{ "list_lru_node", 0 },
	{ "list_lru_one", 16 },
	{ NULL },
};

/* The locks that only the scheduler shows, and the functions between it and their callers. */
static const struct {
	const char *name;
	const char *functions;
} sleeps[MAX_LOCK_TYPES] = {
	[KONTEND_LOCK_PERCPU_RWSEM_READ] = { NULL, "percpu_rwsem_wait __percpu_down_read" },
	[KONTEND_LOCK_PERCPU_RWSEM_WRITE] = { NULL, "percpu_rwsem_wait percpu_down_write" },
	[KONTEND_LOCK_SOCKET] = { "sock.sk_lock",
				  "__lock_sock lock_sock_nested __lock_sock_fast sockopt_lock_sock" },
	[KONTEND_LOCK_FOLIO] = { "folio.lock",
				 "folio_wait_bit_common folio_wait_bit folio_wait_bit_killable __folio_lock __folio_lock_killable __folio_lock_or_retry folio_put_wait_locked migration_entry_wait_on_locked softleaf_entry_wait_on_locked" },
	[KONTEND_LOCK_BIT] = { NULL,
			       "bit_wait bit_wait_io __wait_on_bit_lock out_of_line_wait_on_bit_lock __lock_buffer" },
	[KONTEND_LOCK_JOURNAL] = { "journal",
				   "bit_wait bit_wait_io __wait_on_bit out_of_line_wait_on_bit wait_transaction_locked wait_transaction_switching add_transaction_credits start_this_handle jbd2__journal_start jbd2_journal_start jbd2__journal_restart jbd2_journal_start_reserved __ext4_journal_start_sb __ext4_journal_start_reserved jbd2_log_wait_commit jbd2_complete_transaction __jbd2_journal_force_commit jbd2_journal_force_commit jbd2_journal_force_commit_nested ext4_force_commit jbd2_journal_wait_updates jbd2_journal_lock_updates do_get_write_access jbd2_journal_get_write_access __ext4_journal_get_write_access xlog_grant_head_wait xlog_grant_head_check xfs_log_reserve xfs_log_regrant xfs_trans_reserve xfs_trans_alloc" },
	[KONTEND_LOCK_FD_TABLE] = { "files_struct.fdtable", "expand_fdtable expand_files" },
	[KONTEND_LOCK_VMA] = { "vm_area_struct.vma_lock",
			       "__vma_start_exclude_readers __vma_enter_locked __vma_start_write" },
};

static const struct type_list journal_functions[] = {
	{ "jbd2.journal",
	  "wait_transaction_locked wait_transaction_switching add_transaction_credits start_this_handle jbd2_log_wait_commit jbd2_journal_wait_updates jbd2_journal_lock_updates do_get_write_access" },
	{ "xfs.log", "xlog_grant_head_wait" },
};

static const char scheduler_functions[] =
	"__switch_to __schedule schedule io_schedule io_schedule_timeout schedule_timeout schedule_timeout_idle schedule_timeout_interruptible schedule_timeout_killable schedule_timeout_uninterruptible schedule_hrtimeout schedule_hrtimeout_range schedule_hrtimeout_range_clock schedule_preempt_disabled";

static const char *find_type(const struct type_list *lists, size_t count, const char *word)
{
	for (size_t i = 0; i < count; i++)
		if (kontend_has_word(lists[i].words, word))
			return lists[i].type;
	return NULL;
}

const char *known_cache_type(const char *cache)
{
	return find_type(cache_types, ARRAY_SIZE(cache_types), cache);
}

const char *known_variable_type(const char *variable)
{
	return find_type(variable_types, ARRAY_SIZE(variable_types), variable);
}

const char *known_object_type(unsigned int kind)
{
	if (kind == KONTEND_OBJECT_SUPERBLOCK)
		return "super_block";
	return kind == KONTEND_OBJECT_JOURNAL ? "journal_s" : NULL;
}

bool known_variable_size(const char *type)
{
	return kontend_has_word("mm_struct task_struct kmem_cache pid", type);
}

const char *known_caller_type(const char *function)
{
	return find_type(caller_types, ARRAY_SIZE(caller_types), function);
}

bool known_poller(const char *function)
{
	return kontend_has_word(pollers, function);
}

const char *known_polled_type(bool accounted)
{
	return accounted ? "pipe_inode_info" : "eventpoll";
}

bool known_polled_lock(const char *name)
{
	const char *inner = strstr(name, ".wait_lock");
	char *outer = xasprintf("%.*s", (int)(inner ? (size_t)(inner - name) : strlen(name)), name);
	bool known = kontend_has_word(POLLED_LOCKS, outer);

	free(outer);
	return known;
}

bool known_to_avoid(const char *type, bool accounted)
{
	return !strcmp(type, known_polled_type(!accounted));
}

const struct node_array *known_node_arrays(const char *type)
{
	return strcmp(type, list_lru_arrays->type) ? NULL : list_lru_arrays;
}

int known_lock_function(const char *function)
{
	return kontend_lock_function(function);
}

bool known_sleep_helper(const char *function)
{
	return kontend_sleep_helper(function);
}

bool known_scheduler_function(const char *function)
{
	return kontend_has_word(scheduler_functions, function);
}

bool known_sleep_function(unsigned int type, const char *function)
{
	return type < MAX_LOCK_TYPES && kontend_has_word(sleeps[type].functions, function);
}

const char *known_lock_of_function(unsigned int type, const char *function)
{
	if (type == KONTEND_LOCK_BIT && !strcmp(function, "__lock_buffer"))
		return "buffer_head.b_state";
	if (type != KONTEND_LOCK_JOURNAL)
		return NULL;
	return find_type(journal_functions, ARRAY_SIZE(journal_functions), function);
}

const char *known_type_lock(unsigned int type)
{
	return type < MAX_LOCK_TYPES ? sleeps[type].name : NULL;
}
