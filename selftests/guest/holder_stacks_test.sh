#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The holder's code, as it lets go and while a wait is open.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/serve_lib.sh
. "$TOP/selftests/serve_lib.sh"

# get_stuck HOW WAITERS: sets program.
get_stuck() {
	keepers "$@" &
	program=$!
	wait_until test -e stuck
}

# listed PID EXPRESSION: is it true of that process's waiters? A busy CPU may not answer in time.
listed() {
	kontend waiters --json -p "$1" >listed.json
	jq -e ".waiters | length > 0 and ($2)" listed.json >/dev/null
}

# check_releases PROGRAM
check_releases() {
	rm -f 'done'
	kontend record --force -o capture -- sh -c '"$0" releases & until [ -e done ]; do sleep 0.1; done' "$1"
	kontend report --json --wrapper put_latch --by comm,holder-caller,holder-stack capture >json
	expect_json json '[.rows[] | select(.type | IN("pthread-mutex", "pthread-rwlock:W", "file-lock", "sysv-semaphore"))] |
		(map(.comm) | sort) == ["closing", "file", "jumping", "latched", "plain", "reading", "semaphore", "wrapped"] and
		all(.holder_caller == "keep_" + .comm and (.holder_stack | index("main"))) and
		all(.holder_stack[0] == .holder_caller or (.holder_stack | any(test("flock|close|semop|semtimedop"))))'
}

test_applications_releases() {
	check_releases keepers
	kontend dump --json --type pthread-mutex capture >events
	expect_json events -s 'map(.holder_caller) == ["keep_plain", "keep_jumping", "keep_wrapped", "put_latch"]'
}

slow_test_other_c_libraries() {
	check_releases keepers_musl
	check_releases keepers_static
}

# The module has room for one program's stack samples, however late they are read.
slow_test_guards() {
	local name

	# A waiter that other threads keep from its CPU has no holder to blame.
	for name in std_locks_slow std_locks_dwarf; do
		without_debug_files kontend stat --json -o $name.json --by comm,holder,holder-caller \
			--type pthread-mutex,pthread-rwlock -- sh -c '
			{ echo; sleep 600; } | taskset 1 chrt -f 1 $0 paused >$0.ids &
			until [ -s $0.ids ]; do sleep 0.1; done' $name
		expect_json $name.json '[.rows[] | select(.comm == "waiter" and (.type | startswith("pthread")))] |
			(map(.count) | add) == 21 and all(.holder_caller | test("^duel\\b"))'
	done
}

slow_test_the_kernels_releases() {
	kontend stat --json -o json --by caller,holder-stack -- sh -c '
		for lock in mutex rwsem:R rwsem:W percpu-rwsem:R percpu-rwsem:W rt-mutex semaphore; do
			contend duel $lock -n 3 -u 2000
		done; contend duel rwsem:W -m reading -n 3 -u 2000' >/dev/null
	expect_json json '[.rows[] | select(.caller == "fixture_wait_for_lock" and .type != "spinlock" and .holder_stack != [])] |
		(map(.type) | unique | length) >= (if env.MUTEX == "mutex" then 7 else 5 end) and
		all(.holder_stack[0] == "hold_round")'
}

slow_test_a_stall_that_never_ends() {
	get_stuck asleep 2
	kontend record -d 1100ms -p $program -o capture
	kontend report --json --type pthread-mutex --by holder-caller,holder-stack capture >json
	expect_json json '.duration_ns as $all | (.rows | length) == 1 and (.rows[0] | .wait_ns == 2 * $all and
		.holder_caller == "keep_for_ever" and (.holder_stack | (.[0] | test("pause|sigsuspend|ppoll")) and index("main")))'
}

slow_test_a_holder_that_runs_or_could() {
	get_stuck running 20
	wait_until listed $program 'length == 20 and all(.holder_stack[:3] == ["churn", "keep_for_ever", "main"])'
	kill $program
	rm stuck
	get_stuck preempted 1
	wait_until listed $program 'all(.holder_state == "preempted" and .holder_stack[:2] == ["churn", "keep_for_ever"])'
}

# Each list may find the holder at another instruction.
slow_test_a_running_holder_keeps_all_the_time() {
	get_stuck running 2
	wait_until listed $program 'all(.holder_caller == "churn")'
	kontend stat --json -d 2200ms -p $program --type pthread-mutex --by holder-caller >json
	expect_json json '.duration_ns as $all | .rows | map([.holder_caller, .wait_ns]) == [["churn", 2 * $all]]'
}

slow_test_a_holder_that_runs_in_the_kernel() {
	contend take 0 -m running >/dev/null &
	wait_until grep -q '^voluntary_ctxt_switches' /proc/$!/status
	contend take 0 -m running >/dev/null &
	wait_until eval 'kontend waiters --json --lock fixture_array >json && jq -e ".waiters | any(.holder_state == \"running\" and
		(.holder_stack | index(\"fixture_take\") and index(\"main\") and all(test(\"sysvec|_irq$\") | not)))" json >/dev/null'
}

slow_test_waits_that_give_up() {
	get_stuck impatient 1
	wait_until eval 'kontend stat --json -d 300ms --type pthread-mutex -p $program --by holder-caller >json &&
		jq -e "any(.rows[]; .failed > 0 and .holder_caller == \"keep_for_ever\")" json >/dev/null'
}

slow_test_serve_names_no_holders_application() {
	get_stuck asleep 1
	start_server kontend serve --listen 0 -p $program
	curl -sSf "$url/pprof/holders?seconds=1" | gzip -cd >profile
	expect_match profile 'pause|sigsuspend|ppoll'
	! grep -aoE 'keep_for_ever|keeper|libc' profile || fail 'it is named'
	stop_server TERM
}

copy_kallsyms
run_tests
