#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The answer in words, on captures whose right answers can be read from their scripts.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/formats_lib.sh
. "$TOP/selftests/formats_lib.sh"

# waited TID MS LOCK TYPE [HOLDER]
waited() {
	echo "wait $1 0 $(($2 * 1000)) ${*:3}"
}

# scene LINE...: ten seconds on one machine, as the file "capture".
scene() {
	printf '%s\n' sleeps 'node db' "$@" 'period 10000000' | script_capture >capture
}

# expect_answer TEXT [REPORT-ARGUMENT...]: JSON has just these words, and so has the text.
expect_answer() {
	local text words

	words=$(tr -s '\n\t' ' ' <<<"$1")
	[ $# -gt 1 ] || set -- "$1" capture
	kontend report --json "${@:2}" >out.json
	expect_equal "$(jq -r '.explanation | [.text // empty, .locks[].text[]] | join(" ")' out.json) " "$words"
	text=$(kontend report "${@:2}" | tr -s '\n ' ' ')
	[[ $text = *" $words"* ]] || fail "not in the text: $text"
}

test_one_holder() {
	local tid lines=()

	for tid in 101 102 103 104; do
		lines+=('object /var/log/app.log' 'held throttled vfs_write,@flush /batch'
			"$(waited $tid 230 i_rwsem rwsem:W 812)")
	done
	scene "${lines[@]}" 'object /var/log/app.log' "$(waited 101 80 i_rwsem rwsem:R)" \
		'object /var/log/app.log' 'held running vfs_write' 'hold 812 310000 i_rwsem rwsem:W' \
		'object /var/log/app.log' 'held running vfs_read' 'hold 812 900000 i_rwsem rwsem:W' \
		"$(waited 101 240 minor mutex 812)"
	expect_answer 'i_rwsem of /var/log/app.log: 4 threads of app/100 lost 1.00 s in fault.
		92% was behind t812/812 of app, which held it for up to 310 ms in vfs_write (from flush),
		throttled by the CPU quota of /batch.
		The holder is unknown for 8.0%, because no thread was seen to let go of it.'
	expect_json out.json '.explanation | .verdict == "locks" and .wait_ns == 1.24e9 and (.locks[0] |
		.objects.largest == "/var/log/app.log" and .waiters.threads == 4 and .unknown_wait_ns == 8e7 and
		(.chain[0] | .holders.thread == "t812/812" and .holders.wait_ns == 9.2e8 and .max_hold_ns == 3.1e8 and
			.code.function == "vfs_write" and .code.from == "flush" and .throttled_by == "/batch"))'
	COLUMNS=50 kontend report capture | sed -n '/^i_rwsem/,$p' >text
	expect_match text '^    [a-z]'
	! grep '.\{51\}' text || fail "a line is too long"
	! kontend report --csv capture | grep behind || fail "CSV is not just a table"
}

test_a_lower_bound_says_so() {
	scene 'held io sync' "$(waited 101 500 a mutex 201)" 'held io sync' 'hold 201 500000 a mutex at-least'
	expect_answer 'a: t101/101 of app lost 500 ms in fault.
		100% was behind t201/201 of app, which held it for up to 500 ms (a lower bound) in sync, waiting for I/O.'
}

test_each_state() {
	local state

	for state in 'running:running on a CPU' 'preempted:waiting for a CPU' asleep:asleep \
		'lock-wait:waiting for another lock' 'rcu:waiting for an RCU grace period'; do
		scene "held ${state%:*}" "$(waited 101 600 a mutex 201)" 'held io' "$(waited 101 400 a mutex 201)"
		expect_answer "a: t101/101 of app lost 1.00 s in fault.
			100% was behind t201/201 of app, mostly ${state#*:}."
	done
}

test_threads_that_take_turns_share_the_blame() {
	scene 'held running grow,insert' "$(waited 101 400 a mutex 201)" \
		'held running split,insert' "$(waited 101 300 a mutex 202)" \
		'held running link,insert' "$(waited 301 300 a mutex 203)"
	expect_answer 'a: t101/101 of app and 1 other lost 1.00 s in fault. 100% was behind 3 threads of app/200,
		which held it under insert, running on a CPU.'
	scene 'held running put' "$(waited 101 550 a mutex 201)" 'held running put' "$(waited 201 450 a mutex 101)"
	expect_answer 'a: 2 processes of app lost 1.00 s in fault.
		100% was behind each other: they held it in put, running on a CPU.'
}

test_a_runtimes_lock_comes_with_its_own_tool() {
	scene 'held io @commit' "$(waited 101 150 a postgres-lock 102)" \
		'held io @commit' "$(waited 102 150 a postgres-lock 101)" \
		'held io @commit' 'hold 102 150000 a postgres-lock at-least'
	kontend report --json capture >out.json
	expect_json out.json '.explanation.locks[0] | .text[1:] == [
		"100% was behind each other: they held it for up to 150 ms (a lower bound) in commit, waiting for I/O.",
		"pg_stat_activity has the statements, and pg_blocking_pids() the holders."]'
}

test_a_reader_of_maps() {
	scene 'held running m_stop' "$(waited 101 500 mm.mmap_lock rwsem:W 201)" \
		'held running m_stop' "$(waited 101 400 namespace_sem rwsem:W 201)"
	expect_answer 'mm.mmap_lock: t101/101 of app lost 500 ms in fault. 100% was behind t201/201 of app,
		which held it in m_stop, reading /proc/PID/maps or smaps, running on a CPU.
		namespace_sem: t101/101 of app lost 400 ms in fault. 100% was behind t201/201 of app,
		which held it in m_stop, running on a CPU.'
}

# expect_holder_code WORDS FRAMES...: each of the stacks kept the lock for as long as the others.
expect_holder_code() {
	local frames lines=()

	for frames in "${@:2}"; do
		lines+=("held asleep $frames" "$(waited 101 100 a pthread-mutex 201)")
	done
	scene "${lines[@]}"
	COLUMNS=1000 kontend report capture >text
	expect_match text "behind t201/201 of app$1, asleep"
}

test_code_without_a_symbol() {
	expect_holder_code ', which held it in db\+0 \(from commit\)' @@/db,@commit@/db
	expect_holder_code ', which held it in db\+0' @@/db,@main@/db
	expect_holder_code ', which held it partly in (get|put|drop)' @{get,put,drop}@/db,@@/db
	expect_holder_code '' @@/lib/libc.so.6
	expect_holder_code '' @kill@/lib/libc.so.6
}

test_the_second_holder_keeps_its_part() {
	scene 'held asleep slow' "$(waited 101 700 a mutex 201)" 'held running quick' "$(waited 101 300 a mutex 301)"
	expect_answer 'a: t101/101 of app lost 1.00 s in fault.
		70% was behind t201/201 of app, which held it in slow, asleep.
		Another 30% was behind t301/301 of app, which held it in quick, running on a CPU.'
}

test_a_chain_is_followed_to_its_root() {
	scene 'held io commit' 'behind 301 jbd2 journal 401' \
		'held lock-wait write' 'object /log' 'behind 201 i_rwsem rwsem:W 301' \
		'held lock-wait @log' "$(waited 101 800 orders pthread-mutex 201)" \
		'held running @log' "$(waited 101 200 orders pthread-mutex 201)"
	expect_answer 'orders: t101/101 of app lost 1.00 s in serve.
		100% was behind t201/201 of app, which held it in log, mostly waiting for i_rwsem of /log.
		80% goes back through t301/301 of app to t401/401 of app, which held jbd2 in commit, waiting for I/O.'
	expect_json out.json '.explanation.locks[0].chain | map([.lock, .holders.thread, .state]) ==
		[["orders", "t201/201", "lock-wait"], ["i_rwsem", "t301/301", "lock-wait"], ["jbd2", "t401/401", "io"]]'
}

test_unknown_holders_come_with_the_reason() {
	scene "$(waited 101 900 a spinlock)" "$(waited 101 100 a spinlock 201)"
	expect_answer 'a: t101/101 of app lost 1.00 s in fault.
		The holder is unknown for 90%, because a spinlock names its holder only while it is watched.
		10% was behind t201/201 of app.'
	scene "$(waited 0 990 a mutex)" "$(waited 101 10 a mutex 201)"
	expect_answer 'a: threads lost 1.00 s in fault.
		The holder is unknown for 99%, because rows were folded or merged to save room.'
	printf '%s\n' 'types unknown' 'node db' "$(waited 101 20 a semaphore)" 'period 50000' | script_capture >capture
	expect_answer 'a: t101/101 of app lost 20.0 ms in fault.
		The holder is unknown, because the capture is from an older kontend.'
}

test_a_first_owner_is_not_passed_off_as_the_holder() {
	printf '%s\n' 'types unknown' 'node db' 'held running' "$(waited 101 20 a mutex 201)" 'period 50000' |
		script_capture >capture
	expect_answer 'a: t101/101 of app lost 20.0 ms in fault. 100% was behind t201/201 of app, running on a CPU.
		Holders were noted as waits began, and the lock may have changed hands since.'
	expect_json out.json '.explanation.locks[0].first_owner_wait_ns == 2e7'
}

test_a_hold_in_several_functions() {
	scene 'held io sync' "$(waited 101 700 log mutex 201)" 'held io append' "$(waited 101 300 log mutex 201)" \
		'held io sync' 'hold 201 500000 log mutex'
	expect_answer 'log: t101/101 of app lost 1.00 s in fault.
		100% was behind t201/201 of app, which held it for up to 500 ms, mostly in sync, waiting for I/O.'
}

test_a_helper_is_passed_over_for_its_caller() {
	scene 'held running add_wait_queue,do_poll' "$(waited 101 500 queue spinlock 201)" \
		'held running __wake_up_common_lock,__wake_up,do_poll' "$(waited 101 500 queue spinlock 201)" \
		'held running finish_wait' "$(waited 102 900 other spinlock 202)"
	expect_answer 'queue: t101/101 of app lost 1.00 s in fault.
		100% was behind t201/201 of app, which held it in do_poll, running on a CPU.
		other: t102/102 of app lost 900 ms in fault.
		100% was behind t202/202 of app, which held it in finish_wait, running on a CPU.'
}

test_an_open_wait() {
	scene 'held asleep stuck' 'waiter 101 4000000 a mutex 201'
	expect_answer 'a: t101/101 of app lost 6.00 s in fault.
		100% was behind t201/201 of app, which held it in stuck, asleep.
		1 wait was still open at the end, after 6.00 s.'
}

test_a_cycle_has_no_root() {
	scene 'behind 201 b mutex 101' 'held lock-wait' 'waiter 101 1000000 a mutex 201' \
		'held lock-wait' 'waiter 201 9000000 b mutex 101'
	expect_answer "a: t101/101 of app lost 9.00 s in fault. 100% was behind t201/201 of app, waiting for b.
		1 wait was still open at the end, after 9.00 s.
		Its holder is in a cycle of waits: a deadlock, if 'kontend waiters' still finds it."
}

test_machines_have_their_own_threads() {
	scene "$(waited 101 600 a mutex 201)"
	printf '%s\n' 'node web' "$(waited 101 400 a mutex 201)" 'period 10000000' | script_capture >web
	expect_answer 'a (2 locks, 60% on one) on 2 machines, 60% on db: 2 processes of app lost 1.00 s in fault.
		100% was behind 2 processes of app.' capture web
}

test_a_fifth_is_of_all_the_waiting_for_locks() {
	local lock lines=()

	for lock in a b c d e; do
		lines+=("$(waited 101 100 $lock mutex 201)")
	done
	printf '%s\n' 'types mutex,sleep' 'node db' "${lines[@]}" "$(waited 301 9000 idle sleep)" \
		'period 10000000' | script_capture >capture
	kontend report --json --type mutex,sleep capture >out.json
	expect_json out.json '.explanation.locks | length == 5'
	expect_answer 'These sleeps are on no lock, so they have no holder.' --type sleep capture
	expect_answer 'Of the waits that passed the filters: b: t101/101 of app lost 100 ms in fault.
		100% was behind t201/201 of app.' --lock b capture
	scene "${lines[@]}" "$(waited 101 100 f mutex dropped)"
	expect_answer 'No lock is known to have a fifth of the waiting; the largest, a, has 17%.'
}

expect_verdict() {
	kontend report --json "${@:2}" capture >out.json
	expect_equal "$(jq -r .explanation.verdict out.json)" "$1"
}

test_only_what_was_all_seen_is_too_small() {
	local ending

	scene "$(waited 101 9 a mutex 201)"
	expect_answer 'The waiting is too small to matter: 9.00 ms in 10.0 s, and 9.00 ms at the longest.'
	expect_verdict small-seen --lock a
	for ending in 'period 10000000 1' 'period 10000000 0 1' "$(waited 101 1 b mutex dropped)"$'\nperiod 10000000'; do
		printf '%s\n' 'node db' "$(waited 101 9 a mutex 201)" "$ending" | script_capture >capture
		expect_verdict small-seen
		expect_json out.json '.explanation.text | test("no all-clear")'
	done
	scene "$(waited 101 10 a mutex 201)"
	expect_verdict locks
	scene "$(for tid in {101..112}; do waited "$tid" 9 a mutex 201; done)"
	expect_verdict locks
}

test_names_stay_text() {
	scene 'object \x1b]0;x\x07%s%n\xff' 'held throttled f\x0a\x1b[2J /\x0d' "$(waited 101 500 'a\x1b[1m' mutex 201)"
	kontend report capture >text
	expect_plain_text text
	expect_match text '^a\\x1b\[1m of \\x1b\]0;x\\x07%s%n\\xff: '
}

run_tests
