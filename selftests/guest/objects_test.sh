#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A lock's object is the file, mount, process or socket that the test made it for.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

export FREEZE='super_block.s_writers.rw_sem[]'

# on FILE NAME LOCK: a thread called NAME waits for that lock of the file.
on() {
	contend duel "$3" -f "$1" -N "$2" -n 3 -u 500 -m "$RWSEM_HOLDER" >/dev/null
}

# sleeps_in PID FUNCTION
sleeps_in() {
	[[ $(<"/proc/$1/stat") = *") "[SD]* && $(<"/proc/$1/stack") = *"$2"* ]]
}

# measure FUNCTION: run it, with the report in report.json. No row is folded, however late it is read.
measure() {
	# shellcheck disable=SC2163 # it names a function
	export -f fail on sleeps_in wait_until "$1"
	export POLL_SECONDS
	kontend stat --json -n all --by comm,address,object,caller --table-size 16M -o report.json -- \
		bash -ec "$1"
}

# expect_object NAME REGEX OBJECT: that of the thread's waits whose "type lock caller" matches.
expect_object() {
	expect_equal "$1: $(jq -r --arg name "$1" --arg which "$2" '[.rows[] | select(.comm == $name and
		("\(.type) \(.lock) \(.caller)" | test($which))) | .object] | unique | join(", ")' report.json)" "$1: $3"
}

expect_duel() {
	expect_object "$1" fixture_wait_for_lock "$2"
}

use_files() {
	on file inode inode
	on file dentry dentry
	on 'a folder' folder inode
	on /run/vm/tmp root inode
	on "$DEEP" deep inode
	on $'odd\n\e[2J' odd inode
	on file static mutex
	exec 3<gone
	rm gone
	on /proc/self/fd/3 deleted inode
	stall_on folio folio file
	stall_on position position file
}

slow_test_files() {
	local part
	part=$(printf %0100d 0)
	export DEEP=$part/$part/$part/leaf

	mkdir -p 'a folder' "${DEEP%/*}"
	echo data | tee file gone "$DEEP" $'odd\n\e[2J' >/dev/null
	measure use_files
	expect_duel inode "$PWD/file"
	expect_duel dentry "$PWD/file"
	expect_duel folder "$PWD/a folder"
	expect_duel root /run/vm/tmp
	expect_duel deep ".../$part/$part/leaf"
	expect_duel odd "$PWD/"$'odd\n\e[2J'
	expect_duel static unknown
	expect_duel deleted "$PWD/gone (deleted)"
	expect_object folio ^folio "$PWD/file"
	expect_object position fdget_pos "$PWD/file"
}

slow_test_events_and_holds() {
	touch file
	kontend record -o capture -- contend duel inode -f file -n 3 -m "$RWSEM_HOLDER" >/dev/null
	kontend dump --json --type wait --caller fixture_wait_for_lock capture >events
	expect_json events -s --arg path "$PWD/file" 'length >= 3 and all(.object == $path)'
	kontend report --holds --by object --csv capture >holds
	expect_match holds "$PWD/file"
}

churn() {
	stall_on f churn 100
}

slow_test_files_that_follow_each_other_at_one_address() {
	! grep -q ' kasan_quarantine_put$' /proc/kallsyms || skip "KASAN keeps freed addresses from being used again"
	measure churn
	jq '[.rows[] | select(.caller == "fixture_wait_for_lock" and (.type != "spinlock" or env.MUTEX == "mutex"))]' \
		report.json >rows
	expect_equal "$(jq -c --arg here "$PWD" '.[] | select(.object != "\($here)/\(.comm)")' rows)" ''
	expect_equal "$(jq 'map(.comm) | unique | length' rows)" 100
	expect_json rows 'map(.address) | unique | length < 100'
}

use_processes() {
	contend duel mmap_lock -N own -n 3 -m "$RWSEM_HOLDER" >own.json
	contend duel siglock -N signals -n 3 >signals.json
	stall_on table descriptors >table.txt
	[ ! "$HAS_VMA_LOCKS" ] || stall_on vma vma >vma.txt

	contend duel mmap_lock -n 1 -u 4000000000 -m "$RWSEM_HOLDER" >/dev/null &
	echo $! >stuck
	wait_until sh -c 'grep -qs fixture_wait_for_lock /proc/$0/task/*/stack' $!
	cat "/proc/$(<stuck)/environ" >/dev/null 2>&1 &
	wait_until sleeps_in $! access_remote_vm
	kill -KILL "$(<stuck)"
	wait
}

slow_test_processes() {
	export HAS_VMA_LOCKS=
	! grep -q ' lock_vma_under_rcu$' /proc/kallsyms || HAS_VMA_LOCKS=yes

	measure use_processes
	expect_duel own "contend/$(jq .pid own.json)"
	expect_duel signals "contend/$(jq .pid signals.json)"
	expect_object table ^fd-table "$(<table.txt)"
	[ ! "$HAS_VMA_LOCKS" ] || expect_object vma '^(vma|rwsem:W) ' "$(<vma.txt)"
	expect_object cat access_remote_vm "contend/$(<stuck)"
}

use_sockets() {
	stall_on tcp tcp >tcp.txt
	stall_on unix unix "$PWD/socket" >unix.txt
}

slow_test_sockets() {
	local name

	measure use_sockets
	for name in tcp unix; do
		expect_object $name ^socket "$(<$name.txt)"
	done
}

use_ipv6() {
	stall_on udp udp6 >udp.txt
}

slow_test_a_socket_of_ipv6() {
	[ -e /proc/net/if_inet6 ] || skip "this kernel has no IPv6"
	measure use_ipv6
	expect_object udp ^socket "$(<udp.txt)"
}

use_mounts() {
	unshare --mount bash -ec 'mount -t tmpfs none private
		touch private/file
		on private/file unmounted inode
		umount private'
	on bound/file bound inode
}

slow_test_mounts_that_the_command_does_not_see_or_sees_twice() {
	local inside

	mkdir private bound original
	touch original/file
	mount --bind original bound
	measure use_mounts
	umount bound
	expect_duel bound "$PWD/original/file"
	# The command may have looked before the file system went.
	expect_json report.json --arg path "$PWD/private/file" '[.rows[] | select(.comm == "unmounted" and
		.caller == "fixture_wait_for_lock") | .object] | length > 0 and all(. == "tmpfs:/file" or . == $path)'

	unshare --mount sh -ec 'mount -t tmpfs none private
		echo data >private/file
		exec stall_on stay inside folio private/file' &
	inside=$!
	wait_until sh -c 'kontend waiters --type folio >text; grep -q inside text'
	expect_match text "folio.lock of $PWD/private/file in "
	kill -KILL $inside
}

make_disk() {
	local root loop

	root=$(echo "$KSELFTEST"/../../../../kernel-*/lib/modules/"$(uname -r)")/../../..
	modprobe -a -d "$root" loop ext4 || skip "this kernel has no ext4"
	# Later kernels have this checksum built in.
	modprobe -q -d "$root" crc32c_generic || true
	mkdir disk
	mkfs.ext4 -q image 8M >/dev/null
	# mount's own loop device is open for writing, which a kernel can forbid.
	loop=$(losetup -f --show image)
	mount -o commit=3600 "$loop" disk
	losetup -d "$loop"
	trap 'fsfreeze -u disk 2>/dev/null || true; end_jobs; umount disk' EXIT
}

slow_test_a_frozen_file_system() {
	local writer

	make_disk
	unload_module
	fsfreeze -f disk
	mkdir disk/older &
	wait_until sleeps_in $! percpu_rwsem_wait
	load_module totals=1
	touch disk/newer &
	writer=$!
	wait_until sleeps_in $writer percpu_rwsem_wait

	timeout -s KILL $((60 * SLOWDOWN)) kontend record -d 200ms -o capture
	kontend report --json --by comm,lock,object,caller capture >report.json
	expect_json report.json --arg disk "$PWD/disk" '[.rows[] | select(.type == "percpu-rwsem:R") |
		[.comm, .lock, .object]] | unique == [["mkdir", env.FREEZE, $disk], ["touch", env.FREEZE, $disk]]'
	COLUMNS=1000 kontend report capture >text
	expect_match text "rw_sem\[\] of $PWD/disk \(file system freeze\): "
}

commit() {
	mkdir disk/new
	stall_on stay blocker position image &
	wait_until sh -c 'cat /proc/[0-9]*/task/*/stack 2>/dev/null | grep -q fdget_pos'
	echo $! >blocker
	sync disk/new &
	wait_until sleeps_in $! jbd2_log_wait_commit
	kill -KILL "$(<blocker)"
	wait
}

# The file system cannot commit while the file behind it is locked.
slow_test_a_journal() {
	make_disk
	measure commit
	expect_object sync ^journal "$PWD/disk"
}

copy_kallsyms
run_tests
