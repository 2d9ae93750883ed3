#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kontend diff, on captures whose contents make_capture.c lists.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# In all, 65.25 ms of waiting a second, 92.75 ms and 10.25 ms.
setup() {
	make_capture plain
	make_capture -n beta -p 3 -x 150 slower
	make_capture -x 0 fixed
}

# expect_status STATUS DIFF-ARGUMENT...
expect_status() {
	local expected=$1 status=0
	shift
	kontend diff "$@" >out 2>stderr || status=$?
	expect_equal "$status" "$expected"
}

test_another_boot_and_length_is_no_change() {
	make_capture -n beta -p 3 same
	kontend diff ../plain same --json --by lock,stack,thread,process,cgroup,holder >out.json
	expect_json out.json '(.rows | length) == 4 and all(., .rows[]; .change_ns_per_second == 0)'
	expect_status 0 ../plain same --fail-above 0%
	expect_match out '^Waiting stayed at 65.[23] ms a second'
}

test_rates() {
	kontend diff ../plain ../slower --json >out.json
	expect_json out.json '.before.wait_ns_per_second == 65250000 and .after.wait_ns_per_second == 92750000'
	expect_json out.json '.rows[0] | .lock == "mm.mmap_lock" and .change_percent == 50 and
		.change_ns_per_second == 27500000 and .after.count_per_second == 10'
}

test_dropped_waits_do_not_hide_a_filtered_regression() {
	make_capture -d -x 1 before
	make_capture -d -x 2 after
	expect_status 3 before after --lock mmap_lock --fail-above 50% -o changes
	expect_match stderr 'may or may not match'
	expect_match changes '^Worse'
	expect_status 1 before after --lock mmap_lok --fail-above 50%
	expect_match stderr 'matches nothing in either capture'
}

test_worse_and_better() {
	expect_status 0 ../plain ../slower
	sed -n '/^Worse/,/^Better/p' out >worse
	expect_match worse '\+27.5 ms +\+50% +55.0 ms +82.5 ms +10 -> 10 +rwsem:W +mm.mmap_lock +vm_mmap_pgoff'
	expect_match out '^Better: nothing'
	expect_status 0 ../plain - <../fixed
	sed -n '/^Better/,$p' out >better
	expect_match better '-55.0 ms +gone .* mm.mmap_lock'
	expect_status 0 ../fixed ../plain
	expect_match out '\+55.0 ms +new .* mm.mmap_lock'
}

test_gate() {
	expect_status 3 ../plain ../slower --fail-above 42%
	expect_match stderr 'rose from 65.[23] ms to 92.[78] ms a second \(\+42%\)'
	expect_status 0 ../plain ../slower --fail-above 43
	expect_status 3 ../plain ../slower --fail-above 49% --lock mmap_lock
	expect_status 0 ../plain ../slower --fail-above 50% --lock mmap_lock
	expect_status 3 ../plain ../slower --fail-above 27ms
	expect_status 0 ../plain ../slower --fail-above 10% --fail-above 28ms
	expect_status 3 ../fixed ../plain --fail-above 1000% --lock mmap_lock --json
	expect_json out '.change_percent == null'
	expect_status 0 ../slower ../plain --fail-above 0
}

test_a_stuck_lock_is_no_improvement() {
	make_capture -x 0 -u stuck
	expect_status 3 ../plain stuck --fail-above 10%
	expect_match out 'Unfinished: db/101 waits for mutex cgroup_mutex'
}

test_a_lock_that_is_named_after_another_caller_is_no_change() {
	local caller

	for caller in get put; do
		printf '%s\n' sleeps 'node db' "wait 101 0 500000 in:$caller pthread-mutex" \
			"waiter 10"{2,3,4}" 900000 in:$caller pthread-mutex" 'period 1000000' | script_capture >$caller
	done
	kontend diff get put --json >out.json
	expect_json out.json '[.rows[].change_ns_per_second] == [0]'
	kontend diff get put >out
	expect_equal "$(grep -c 'Unfinished: .*, and 2 more$' out) $(grep -c Unfinished out)" '2 2'
}

test_mistakes_have_other_statuses() {
	make_capture -p 0 empty
	expect_status 1 ../plain empty --fail-above 10%
	expect_match stderr 'no measured time'
	expect_status 1 ../plain missing
	expect_status 2 ../plain
	expect_status 2 - -
	expect_status 2 ../plain ../slower --by address
	expect_status 2 ../plain ../slower --fail-above -5%
	expect_match stderr 'write it like 10%'
}

run_tests
