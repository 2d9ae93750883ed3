#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# stat, record and trace on instrumented programs, with no device and no privileges.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/unprivileged.sh
. "$TOP/selftests/unprivileged.sh"

setup() {
	share_programs tell
}

test_the_kernels_side_is_said_to_be_missing() {
	kontend stat -- tell waits 3 >table 2>errors
	expect_match errors "without the kernel's side"
	expect_match table "kernel's side is missing"
	expect_match table '3.00 us +100% +3 .* user +the_lock'
	kontend record -o capture -- tell waits 3 steps 2
	kontend report --json capture >json
	expect_json json '.totals.count == 3 and (.blind | index("kernel")) and .timers[0].count == 2'
	expect_equal "$(kontend dump capture | wc -l)" 7
}

test_with_nothing_to_measure_it_fails() {
	echo precious >capture
	expect_error 'module' kontend stat -d 10
	expect_error 'true is not instrumented' kontend record -o capture --force -- true
	expect_equal "$(cat capture*)" precious
	expect_error 'there is no process' kontend trace -p 2147483647
	as_user sleep 60 &
	expect_error 'not instrumented|cannot look into' kontend stat -p $!
	expect_error 'needs a program' kontend stat --user-locks
}

test_the_commands_status_is_kept() {
	local status=0

	kontend trace -- tell steps 1 die 9 >text || status=$?
	expect_equal $status 137
	expect_match text 'step 0$'
}

test_children_across_fork_and_exec() {
	kontend record -o capture -- sh -c 'tell forks 300; tell calls 0' 2>errors
	kontend dump --json capture >json
	expect_json json -s '[.[] | select(.text // "" | startswith("child"))] as $children |
		[$children[].text[6:] | tonumber] == [range(300)] and
		[.[] | select(.text == "step 0").pid] == [$children[range(1; 300; 2)].pid] and
		.[-1].text == "at the top" and length == 610'
	kontend timers --json capture >json
	expect_json json '[.timers[].count] | add == 150'
}

test_a_child_that_loses_the_environment() {
	kontend trace -- env -i "$SCRATCH/bin/tell" steps 1 pause 1 >text &
	wait_until grep -q 'step 0$' text
	touch go.1
	wait $!
}

test_thousands_of_threads() {
	kontend trace --json -- tell threads 3000 >json
	expect_equal "$(grep -c '"thread":"stepper/.*"text":"step 0"' json)" 3000
	expect_equal "$(wc -l <json)" 6001
}

test_attaching_takes_only_what_follows() {
	local program

	as_user tell calls 0 steps 3 waits 9 pause 1 steps 2 waits 4 pause 2 &
	program=$!
	wait_until test -e ready.1
	as_user "$SCRATCH/bin/kontend" record -p $program --period 10ms -o capture &
	wait_until has_a_period capture
	touch go.1
	wait_until test -e ready.2
	kill -INT $!
	wait $!
	expect_equal "$(kontend dump --type message capture | awk '{ print $NF }' | xargs)" '3 4'
	expect_equal "$(kontend dump --type counter capture | grep -c 'level = -4')" 1
	kontend report --json capture >json
	expect_json json '.totals.count == 4 and .dropped.count == 0 and .timers[0].count == 2'
}

# trace_program OPTION ACTION...: attach to a new $PROGRAM, which then does these and "step 1".
trace_program() {
	local option=$1
	shift
	rm -f ready.* go.* text
	as_user tell steps 1 pause 1 "$@" steps 1 pause 2 &
	PROGRAM=$!
	wait_until test -e ready.1
	as_user "$SCRATCH/bin/kontend" trace "$option" $PROGRAM >text &
	wait_until grep -q "kernel's side" text
	touch go.1
	wait_until grep -q 'step 1$' text
	kill -INT $!
	touch go.2
	wait
}

test_attaching_to_one_thread_or_to_new_children() {
	trace_program --tid thread 5
	expect_equal "$(grep -c 'step [0-9]$' text)" 1
	trace_program -p thread 1 descend 0
	expect_match text 'stepper/.*step 0$'
	expect_equal "$(grep 'step 1$' text | grep -vc "tell/$PROGRAM ")" 1
}

has_a_period() {
	kontend report --json "$1" 2>/dev/null | jq -e '.duration_ns > 0' >/dev/null
}

test_lost_waits_are_counted_exactly() {
	kontend stat --json --ring-size 64K -- tell unseen-waits 5000 >json
	expect_json json '.totals == (.totals | .count = 5000 | .wait_ns = 5000000) and
		.dropped.count > 0 and .dropped.wait_ns == 1000 * .dropped.count and
		.rows[0].count + .dropped.count == 5000'
	kontend trace --json --ring-size 64K -- tell unseen-waits 5000 >json
	expect_json json -s 'any(.[]; .record == "loss") and
		(map(select(.record != "unseen") | .count // 1) | add) == 5000'
}

test_filters() {
	local filter

	for filter in '--min-wait 2us' '--type mutex' '--lock other' '--caller other'; do
		# shellcheck disable=SC2086 # an option and its value
		kontend stat --json $filter -- tell waits 3 >json
		expect_json json '.totals.count == 0'
	done
	kontend stat --json --min-wait 1us --type user --lock the_lock -- tell waits 3 >json
	expect_json json '.totals.count == 3'
}

# expect_damage REGEX ACTION...: a sound program beside the damaged one loses nothing.
expect_damage() {
	local pattern=$1
	shift
	kontend record -o capture --force --ring-size 512K -- sh -c 'tell "$@"; KONTEND_RING= tell waits 2 calls 0' - \
		steps 9000 waits 20 "$@" 2>errors
	expect_match errors "memory of process [0-9]+ .*because $pattern"
	kontend report --json capture >json
	expect_json json '.blind | index("application")'
	expect_json json '.lost_events < 1000000'
	expect_equal "$(kontend dump --last 1 --type message capture | grep -c 'at the top$')" 1
}

test_a_program_that_scribbles() {
	for seed in 1 2 3; do
		expect_damage '' scribble $seed
	done
}

test_descriptors_that_will_not_close() {
	as_user env --block-signal=ALRM kontend trace -- tell linger 0 linger 1 steps 1 pause 1 >text &
	wait_until grep -q 'step 0$' text
	touch go.1
	wait $!
}

test_one_process_cannot_take_all_room() {
	kontend trace -- tell copies 300 steps 1 pause 1 >text 2>errors &
	wait_until grep -q 'because it has too many pieces' errors
	touch go.1
	wait $!
	expect_match text 'step 0$'
}

test_a_program_that_claims_all_memory() {
	ulimit -d 262144
	expect_damage "a block's size is damaged" claim-all 0
}

test_a_program_that_truncates_its_file() {
	KONTEND_RING=ring expect_damage 'it is cut short' cut 0

	# This time kontend is sure to be reading it.
	KONTEND_RING=other kontend trace --json -- tell steps 1 pause 1 cut 4096 >json 2>errors &
	wait_until grep -q 'step 0' json
	touch go.1
	wait $!
	expect_match errors 'has lost events, because it is cut short'
	expect_json json -s 'any(.[]; .record == "loss" and .reason == "damaged")'
}

run_tests
