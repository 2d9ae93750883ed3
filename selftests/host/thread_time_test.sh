#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What a report says beside its locks: the threads' time, other sleeps, and what it could not see.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

export TZ=UTC

# Four threads for two seconds. The module did not time the waits of t103 and t104.
four_threads() {
	cat <<-EOT
		node ${1:-db}
		spun 100000
		wait 101 0 500000 journal mutex
		threads ${2:--p\\x20100} 1000000 200000 400000 0 300000 2100000
		period 1000000
		waiter 103 1000000 table pthread-mutex
		waiter 104 1800000 page folio
		threads ${2:--p\\x20100} 600000 400000 0 0 500000 2500000
		period 2000000
	EOT
}

sleepy() {
	printf '%s\n' "types $1" 'node db' 'wait 101 0 700000 nap sleep'
	[ "$1" = sleep ] || echo 'wait 102 0 200000 journal mutex'
	printf '%s\n' 'waiter 103 0 nap sleep' 'period 1000000'
}

setup() {
	four_threads | script_capture >busy
	sleepy sleep | script_capture >sleeps
	sleepy sleep,mutex | script_capture >mixed
}

# expect_times 'RUNNING CPU-WAIT LOCKS IO OTHER' REPORT-ARGUMENT..., in milliseconds.
expect_times() {
	kontend report --json "${@:2}" >out.json
	expect_equal "$(jq -r '.thread_time // empty
		| [.running_ns, .cpu_wait_ns, .locks_ns, .io_ns, .other_sleep_ns]
		| map(. / 1e6) | join(" ")' out.json)" "$1"
}

test_the_parts_add_up_and_agree_with_the_rows() {
	expect_times '1500 600 1700 600 3600' ../busy
	expect_json out.json '.thread_time.total_ns == 8e9 and .totals.wait_ns == 1.7e9'
	kontend report ../busy >out
	expect_match out '^Thread time: 1.50 s running \(19%\), 600 ms waiting for a CPU \(7.5%\), 1.70 s on locks \(21%\), 600 ms on I/O \(7.5%\), 3.60 s in other sleep \(45%\)$'
	! grep -e '--type sleep' out || fail 'the locks are worth a look'
	kontend export ../busy -o page.html
	expect_match page.html '"thread_time": ?"Thread time: 1.50 s running'
}

test_a_range() {
	expect_times '600 400 1200 300 1500' ../busy --since +1s
	expect_times '500 120 500 180 1100' ../busy --until +600ms
}

test_only_the_recorded_threads_have_times() {
	expect_times '1500 600 1700 600 3600' ../busy -p 100,100
	expect_times '' ../busy --tid 101
	expect_times '' ../busy -p 100,200
	expect_times '' ../busy -p 100 --cgroup /app
	four_threads db '--cgroup\x20/app' | script_capture >cgroup
	expect_times '1500 600 1700 600 3600' cgroup --cgroup /sys/fs/cgroup/app/
}

test_several_captures() {
	four_threads web | script_capture >second
	four_threads web | grep -v threads | script_capture >untimed
	four_threads db '-p\x20200' | sed 's/ 10\([134]\) / 20\1 /' | script_capture >others
	cp ../busy again
	expect_times '3000 1200 3400 1200 7200' ../busy second
	expect_times '1500 600 1700 600 3600' ../busy again
	expect_times '' ../busy untimed
	expect_times '' ../busy others
}

test_filtered_locks_are_not_called_sleep() {
	expect_times '1500 600 500 800 4600' ../busy --type mutex
	expect_json out.json '.thread_time.narrowed'
	kontend report ../busy --lock journal >out
	expect_match out '500 ms in lock waits that pass the filters .* in other waits and sleep'
}

test_the_next_step_and_an_overflow() {
	printf '%s\n' 'node db' 'threads -p\x20100 1000 0 0 0 0 999000 3' 'period 1000000' |
		script_capture >idle
	kontend report idle >out
	expect_match out 'measure with --type sleep'
	expect_match out 'leaves out threads .* max_waiters'
}

test_sleeps_are_ranked_by_stack() {
	local arguments

	for arguments in ../sleeps '../mixed --type sleep'; do
		# shellcheck disable=SC2086 # several words
		kontend report $arguments >out
		expect_match out '^1.00 s on 2 CPUs: 1.70 s asleep,'
		expect_match out '^ +serve$'
		! grep -E 'LOCK|blocked|Still waiting' out || fail 'it speaks of locks'
	done
}

test_sleeps_stay_out_unless_asked_for() {
	kontend report ../mixed --json >out.json
	expect_json out.json '.totals.wait_ns == 2e8 and .unfinished == [] and .sleep_ns == 0'
	kontend report ../mixed >out
	expect_match out 'recorded too; --type sleep ranks them'
	kontend report ../mixed --type mutex,sleep >out
	expect_match out ' 200 ms blocked, 1.70 s in other sleep,'
	sleepy sleep,mutex | grep -v nap | script_capture >awake
	kontend diff awake ../mixed --fail-above 1% >out
}

test_what_was_not_recorded() {
	kontend report ../busy --type sleep >out 2>&1
	expect_match out 'not recorded; to rank them, record again with --type sleep'
	kontend report ../busy --type sleep --json >out.json
	expect_json out.json '.unmeasured_types == ["sleep"]'
	expect_error 'after has no sleeps' kontend diff ../mixed ../busy --type sleep --fail-above 1%

	printf '%s\n' 'types unknown' 'node db' 'period 1000' | script_capture >old
	kontend report old >out
	expect_match out 'futexes, file locks and the like were not measured'
	kontend report old --type futex >out
	expect_match out 'chosen lock types were not recorded'
}

test_hidden_locks() {
	printf '%s\n' 'node db' 'period 1000 0 1' 'period 2000 0 2' | script_capture >hidden
	kontend report hidden >out
	expect_match out '^Go hides .* pprof'
	expect_match out '^Java hides .* ReentrantLock .* JFR or async-profiler'
	! grep 'No lock contention' out || fail 'the all-clear was not earned'
	kontend report hidden --since +1500us --json >out.json
	expect_json out.json '.hidden == [{runtime: "java", tool: "JFR or async-profiler"}]'
	kontend export hidden -o page.html
	expect_match page.html '"warnings": ?\["Go hides'
}

test_no_hook_on_the_scheduler() {
	printf '%s\n' 'node db' 'period 1000 4' | script_capture >blind
	kontend report blind >out
	expect_match out '^Partly blind: with no hook on the scheduler'
	kontend report blind --json >out.json
	expect_json out.json '.blind == ["sleeps"]'
}

test_the_spinlock_watch_says_when_it_was_armed() {
	script_capture >watched <<-EOT
		node db
		wait 101 300000 400000 queue spinlock
		watched 200000 1000000 800000
		period 1000000
		watched 1000000 1500000 500000 300000
		period 2000000
	EOT
	kontend report watched >out
	grep -Fqx 'The spinlock watch was armed for 1.30 s, between 200 ms and 1.50 s from the start, and withheld for 300 ms: too costly, or not possible on that machine.' out
	kontend report --json watched >out.json
	expect_json out.json '.spinlock_watch == {armed_ns: 13e8, withheld_ns: 3e8,
		start_unix_ns: 17673228002e8, end_unix_ns: 17673228015e8}'
	kontend report --json --until '2026-01-02 03:00:00.600' watched >out.json
	expect_json out.json '.spinlock_watch | .armed_ns == 4e8 and .withheld_ns == 0'
	kontend report --json ../busy >out.json
	expect_json out.json '.spinlock_watch == {armed_ns: 0, withheld_ns: 0}'
}

run_tests
