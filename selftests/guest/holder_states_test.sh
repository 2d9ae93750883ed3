#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What a holder mostly did during a wait, and the chain behind it. The guest's clock counts
# instructions.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/disk_lib.sh
. "$TOP/selftests/disk_lib.sh"

GROUP=/sys/fs/cgroup/limited
export PROCS=$GROUP/inner/cgroup.procs

# The victim's rows, and the links that explain its lock.
VICTIM='def rows: [.rows[] | select(.comm == "victim" and .type == "pthread-mutex")];
	def name: sub("/[0-9]+$"; "");
	def links: [.explanation.locks[] | select(.type == "pthread-mutex") | .chain[] |
		"\(.holders.thread | name) \(.state)"];'

# The holder's own cgroup has a quota too, which is never used up.
setup() {
	copy_kallsyms
	echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p $GROUP/inner
	echo +cpu >$GROUP/cgroup.subtree_control
	echo '2000 40000' >$GROUP/cpu.max
	echo '1000000 1000000' >$GROUP/inner/cpu.max
}

# play SCENE...
play() {
	kontend stat --json -o json --by comm,holder -- stalls "$@"
}

# expect_states STATE...: each is that of the holder that is named after it.
expect_states() {
	expect_json json --arg states "$*" "$VICTIM"'rows |
		(map(.holder_state) | sort) == ($states | split(" ") | sort) and
		all(.holder_state == (.holder | name) and
			.throttled_by == (if .holder_state == "throttled" then "/limited" else null end))'
}

expect_chain() {
	expect_json json "$VICTIM"'links == ["chain lock-wait", "writer lock-wait", "keeper asleep"] and
		(.explanation.locks[] | select(.type == "pthread-mutex") | .chain |
			(.[1].lock | endswith("/data")) and .[2].object == .[1].lock and
			(.[2].code.stack | index("fixture_use_object")))'
}

test_each_state() {
	local states=(running preempted asleep io rcu throttled)

	play "${states[@]}"
	expect_states "${states[@]}"
}

slow_test_the_quota_is_named_in_words() {
	kontend record -o capture -- stalls throttled
	COLUMNS=1000 kontend report --by holder capture >text
	expect_match text 'throttled/[0-9]+ \(throttled by /limited, in /limited/inner\)'
	expect_match text 'behind throttled/[0-9]+.* throttled by the CPU quota of /limited[.,; ]'
}

slow_test_a_chain_of_three() {
	kontend record -o capture -- stalls chain
	kontend report --json capture >json
	expect_chain
}

slow_test_a_filter_hides_no_link() {
	kontend stat --json -o json --type pthread-mutex -- stalls chain
	expect_chain
}

slow_test_a_chain_of_open_waits() {
	stalls stuck-chain &
	wait_until test -e stuck
	kontend stat --json -d 100ms >json
	expect_chain
}

# The holder runs for a twentieth of the time, and a list may find it doing so.
slow_test_an_open_wait_names_the_quota() {
	stalls stuck-throttled &
	wait_until test -e stuck
	wait_until eval 'kontend stat --json -d 200ms --by holder >json &&
		jq -e "any(.rows[]; .holder_state == \"throttled\" and .throttled_by == \"/limited\")" json >/dev/null'
}

# No hook sees the throttling begin. A kernel that stops each task by itself does not say whose
# quota it was.
slow_test_waiters_names_the_quota() {
	local quota='"/limited"'

	! grep -qw throttle_cfs_rq_work /proc/kallsyms || quota=null
	stalls stuck-throttled &
	wait_until test -e stuck
	wait_until eval 'kontend waiters --json >json &&
		jq -e "any(.waiters[]; .holder_state == \"throttled\")" json >/dev/null'
	expect_json json --argjson quota $quota \
		'[.waiters[] | select(.type == "pthread-mutex") | .throttled_by] == [$quota]'
}

# The holders of a thread's long waits for the journal.
JOURNAL='def behind($comm): [.rows[] | select(.comm == $comm and .type == "journal" and .max_ns > 5e6) |
	"\(.holder | name) \(.holder_state)"];'

slow_test_the_journals_holders() {
	trap remove_slow_disk EXIT
	mount_slow_disk 40 16M
	kontend stat --json -o json -- env -C disk stalls journal
	expect_json json "$VICTIM"'links == ["journal lock-wait", "jbd2/nullb0-8 io"]'

	# The journal keeps the buffers that it has written in memory.
	umount disk
	mount -o noinit_itable,noatime $DISK disk
	kontend stat --force --json -o json --by comm,holder -- env -C disk stalls handle buffer
	expect_json json "$VICTIM$JOURNAL"'(behind("handle") | index("owner io")) and
		behind("buffer") == ["jbd2/nullb0-8 io"]'
}

run_tests
