#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The lists in names/known.c and capture/lock_helpers.c, against the symbols and the caches of the newest kernel.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

KERNEL_ROOT=$(echo "$KSELFTEST"/../../../../kernel-*/lib/modules/"$(uname -r)")/../../..

# What this kernel may lack, after what it was renamed to or is inlined in. That must be in this
# kernel, and in the same list. With "-" nothing takes its place there.
LACKS='
anon_pipe_read pipe_read
anon_pipe_write pipe_write
do_epoll_wait ep_poll
- ep_modify
do_epoll_ctl_file ep_insert
ep_remove ep_remove_wait_queue ep_unregister_pollwait
eventfd_signal_mask eventfd_signal
timerfd_read_iter timerfd_read
timerfd_tmrproc timerfd_triggered
shrink_lruvec shrink_inactive_list lru_note_cost
super_lock grab_super
__start_renaming lock_rename unlock_rename
filename_renameat2 do_renameat2
__shmem_get_inode shmem_get_inode shmem_reserve_inode
shmem_evict_inode shmem_free_inode
list_lru_add lock_list_lru_of_memcg
p9_req_put p9_tag_remove
fdget_pos __fdget_pos
__wake_up __wake_up_common_lock
atomic_dec_and_lock _atomic_dec_and_lock
atomic_dec_and_raw_lock _atomic_dec_and_raw_lock
softleaf_entry_wait_on_locked migration_entry_wait_on_locked
folio_wait_bit_common folio_put_wait_locked
start_this_handle wait_transaction_switching
xfs_trans_alloc xfs_trans_reserve
expand_files expand_fdtable
__vma_start_exclude_readers __vma_enter_locked
- contig_page_data cred_jar fib6_nodes UDP-Lite UDPLITEv6
'

setup() {
	local file

	modprobe -d "$KERNEL_ROOT" -a ext4 xfs
	{ awk '{ sub(/\..*/, "", $3); print $3 }' /proc/kallsyms && ls /sys/kernel/slab; } >present
	# A list is the string that ends an entry or a definition, before the first function.
	for file in names/known.c capture/lock_helpers.c; do
		sed '/^{$/q' "$TOP/userland/$file"
	done | grep -oP '"\K[^"]*(?="( },|;)$)' | grep -v '\.' >lists
}

# stale LISTS: a line for each name that has no place in them any more.
stale() {
	awk -v lacks="$LACKS" '
		BEGIN {
			for (line = split(lacks, lines, "\n"); line; line--)
				for (word = split(lines[line], words, " "); word > 1; word--)
					heirs[words[word]] = words[1]
		}
		NR == FNR { present[$1]; next }
		{
			for (i = 1; i <= NF; i++) {
				listed[$i]
				if ($i in present)
					continue
				if (!($i in heirs))
					print $i " is not in this kernel"
				else if (heirs[$i] != "-" && !(heirs[$i] in present && index(" " $0 " ", " " heirs[$i] " ")))
					print $i " lacks its heir, " heirs[$i]
			}
		}
		END {
			for (name in heirs)
				if (!(name in listed))
					print name " is in no list"
		}' "$SCRATCH/present" "$1"
}

test_nothing_is_stale() {
	expect_equal "$(stale "$SCRATCH/lists")" ''
}

test_a_stale_name_is_caught() {
	sed 's/ atomic_dec_and_lock / /; s/ pipe_poll / pipe_polled /' "$SCRATCH/lists" >lists
	stale lists >found
	expect_match found '^_atomic_dec_and_lock lacks its heir'
	expect_match found '^pipe_polled is not in this kernel'
}

run_tests
