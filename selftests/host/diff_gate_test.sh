#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What diff leads with, and when --fail-above refuses to judge.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

NO_SLEEPS=0x4
NO_RWSEM_SPINS=0x8
NO_KERNEL=0x10000
NO_APPLICATION=0x20000

# capture FILE BLIND WAIT...: one second on 2 CPUs. A wait is the words after "wait".
capture() {
	{
		echo "${RELEASE:-}"
		echo node ci
		printf 'wait %s\n' "${@:3}"
		echo "period 1000000 $2"
	} | script_capture >"$1"
}

setup() {
	capture before 0 '101 0 10000 table pthread-mutex' '102 0 500000 mm.mmap_lock rwsem:W'
	capture after 0 '101 0 90000 table pthread-mutex'
	make_capture -p 2 plain
}

# expect_status STATUS DIFF-ARGUMENT...
expect_status() {
	local status=0

	kontend diff "${@:2}" >out 2>stderr || status=$?
	expect_equal "$status" "$1"
}

test_a_blind_side() {
	capture blind $NO_KERNEL '101 0 90000 table pthread-mutex'
	expect_status 0 ../before ../after --fail-above 10%
	expect_status 1 ../before blind --fail-above 10%
	expect_match stderr "cannot judge: the capture after alone lacks the kernel's side"
	expect_match <(head -n 1 out) '^Not comparable'
	expect_status 1 blind ../before --fail-above 10% --json
	expect_json out '.obstacles | length == 1'
	expect_status 0 ../before blind
	expect_status 3 ../before blind --fail-above 10% --type pthread-mutex
	# Two runs without privileges see the same.
	expect_status 0 blind blind --fail-above 10%
	capture lossy $NO_APPLICATION '101 0 10 table pthread-mutex'
	expect_status 1 lossy lossy --fail-above 10%
}

test_a_side_that_is_blind_to_rwsem_spins() {
	capture seeing 0 '102 0 5000 queue rwsem:W'
	capture blind $NO_RWSEM_SPINS '102 0 5000 queue rwsem:W'
	expect_status 1 seeing blind --fail-above 10%
	expect_match stderr "the capture after alone is blind to rwsems' spinning"
	expect_match out 'Partly blind: .* rwsems'
	expect_status 0 blind blind --fail-above 10%
}

test_a_side_that_is_blind_to_sleeps() {
	RELEASE=sleeps capture seeing 0 '101 0 10000 table futex' '102 0 5000 queue mutex'
	RELEASE=sleeps capture blind $NO_SLEEPS '102 0 5000 queue mutex'
	expect_status 1 seeing blind --fail-above 10%
	expect_match stderr 'cannot judge: the capture after is blind to the locks that only the scheduler'
	expect_match out 'Partly blind: .* futex'
	expect_status 0 seeing blind --fail-above 10% --type mutex
}

test_types_that_an_older_release_lacked_are_no_regression() {
	RELEASE='types unknown' capture old 0 '102 0 5000 queue rwsem:W'
	script_capture >new <<-EOT
		sleeps
		node ci
		wait 101 0 500000 table futex
		spun 3000
		wait 102 600000 608000 queue rwsem:W
		waiter 103 700000 ledger file-lock
		period 1000000
	EOT
	expect_status 0 old new --fail-above 0%
	expect_match out '^Waiting stayed at 5.00 ms'
	expect_match out 'saw fewer types of lock, so those are left out'
	expect_status 1 old new --fail-above 0% --type futex
	RELEASE=sleeps capture worse 0 '102 0 6000 queue rwsem:W'
	expect_status 3 old worse --fail-above 10% --json
	expect_json out '.older_types_only and .change_percent == 20'
	expect_status 3 worse new --fail-above 10%
	expect_status 1 new old --fail-above 10%
	expect_match stderr 'cannot judge: the capture after is from a release that saw fewer'
}

test_a_side_that_is_cut_off() {
	make_capture -p 2 -c partial
	expect_status 1 ../plain partial --fail-above 10%
	expect_match stderr 'cannot judge: the capture after is cut off'
	expect_status 1 - ../plain --fail-above 10% <partial
	expect_match stderr 'cannot judge: the capture before is cut off'
}

test_a_filter_that_matches_nothing() {
	expect_status 1 ../before ../after --fail-above 1000% --lock table,mmap_lok
	expect_match stderr 'nothing matches --lock mmap_lok; nearest: mm.mmap_lock'
	expect_status 1 ../before ../after --fail-above 10% --lock table --type rwsem
	expect_status 1 ../before ../after --fail-above 10% -C 5
	expect_status 1 ../before ../after --fail-above 10% --tid 102
	expect_match stderr 'the capture after has no task that matches'
	# A lock that no longer waits was fixed.
	expect_status 0 ../before ../after --fail-above 10% --lock mmap_lock
	expect_status 0 ../before ../after --fail-above 10% --lock mmap_lock -p 100
}

test_dropped_waits_that_could_change_the_verdict() {
	capture little 0 '101 0 10000 table pthread-mutex' '101 20000 20500 table mutex dropped'
	capture much 0 '101 0 10000 table pthread-mutex' '101 20000 90000 table mutex dropped'
	expect_status 0 ../before little --fail-above 10% --lock table
	expect_status 1 ../before much --fail-above 10% --lock table
	expect_match stderr 'cannot judge: another 70.0 ms a second may match'
}

test_the_judged_figure_is_the_printed_one() {
	local options

	make_capture -p 2 -d before
	make_capture -p 2 -d -u -x 200 after
	for options in '' '--type rwsem'; do
		# shellcheck disable=SC2086 # an option and its value
		expect_status 3 before after --fail-above 10% $options
		expect_equal "$(grep -o 'rose from .*%)' stderr)" "$(grep -o '^Waiting .*%)' out | cut -c 9-)"
	done
}

test_the_largest_change_comes_first() {
	expect_status 0 ../before ../after
	expect_equal "$(sed -n 2p out)" \
		'The largest change is -500 ms a second (gone): rwsem:W, lock mm.mmap_lock, caller fault.'
	expect_equal "$(grep -E '^(Worse|Better)' out | xargs)" 'Better: Worse:'
	expect_status 0 ../after ../before
	expect_equal "$(grep -E '^(Worse|Better)' out | xargs)" 'Worse: Better:'
}

# On its 4 CPUs, plain waits 55 ms a second for this lock.
test_different_numbers_of_cpus() {
	local options=(--lock mmap_lock --by type --fail-above 0%)

	capture half 0 '101 0 27500 mm.mmap_lock rwsem:W'
	expect_status 0 half ../plain "${options[@]}"
	expect_match out '^Waiting stayed at 55.0 ms'
	expect_match out 'scaled from 2 CPUs to 4'
	capture same 0 '101 0 55000 mm.mmap_lock rwsem:W'
	expect_status 3 ../plain same "${options[@]}" --json
	expect_json out '.before_scale == 0.5 and .change_percent == 100 and .rows[0].change_percent == 100'
	kontend diff ../plain same -C 0 --json >out
	expect_json out '.before_scale == 1'
}

run_tests
