#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Hold times in captures: their sums, their formats, and what filters and overlaps leave of them.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

ALL='tree t201/201 split 3 700 1;log t301/301 sync 1 50 0;tree t201/201 scan 1 20 0'

setup() {
	script_capture >"$SCRATCH/db" <<-EOF
		node db
		wait 101 0 100000 tree rwsem:R 201
		wait 401 500000 501000 log mutex 301
		held asleep split,@main
		hold 201 100000 tree rwsem:R at-least
		held asleep split,@main
		hold 201 200000 tree rwsem:W
		held asleep sync
		hold 301 50000 log mutex
		period 1000000
		wait 101 1000000 1400000 tree rwsem:W 201
		held asleep split,@worker
		hold 201 400000 tree rwsem:W
		held asleep scan
		hold 201 20000 tree rwsem:W
		hold 999 7000 any mutex dropped
		period 2000000
	EOF
}

# expect_holds 'LOCK HOLDER CALLER COUNT HELD-MS LOWER-BOUNDS;...' [OPTION...]
expect_holds() {
	kontend report --holds --json "$SCRATCH/db" "${@:2}" >out.json
	expect_equal "$(jq -r '.holds | map([.lock, .holder, .holder_caller, .count, .held_ns / 1e6,
		.lower_bounds] | map(values | tostring) | join(" ")) | join(";")' out.json)" "$1"
}

test_holds_add_up_across_periods_and_modes_and_are_no_waits() {
	expect_holds "$ALL"
	expect_json out.json '.holds[0] | .type == "rwsem" and .min_ns == 1e8 and .max_ns == 4e8 and
		.p99_ns >= 3.5e8 and .p99_ns <= 4e8'
	expect_json out.json '.dropped_holds == { count: 1, held_ns: 7e6 }'
	expect_json out.json '.totals.count == 3 and .totals.wait_ns == 501e6 and .dropped.count == 0'
	kontend report --json "$SCRATCH/db" >out.json
	expect_json out.json 'has("holds") | not'
}

test_only_the_keys_that_apply_group_them() {
	expect_holds 't201/201 4 720 1;t301/301 1 50 0' --by thread,holder,caller
	expect_holds "$ALL" --by thread
	expect_holds '1 400 0' --by holder-stack -n 1 --sort max
	expect_json out.json '.holds[0].holder_stack == ["split", "worker"] and
		.omitted_holds == { count: 4, held_ns: 370e6 }'
}

test_filters_keep_the_holds_of_the_locks_whose_waits_they_keep() {
	local filter

	for filter in '--lock log' '--type mutex' '-p 400' '--tid 401'; do
		# shellcheck disable=SC2086 # an option and its value
		expect_holds 'log t301/301 sync 1 50 0' $filter
		expect_json out.json '.dropped_holds.count == 1'
	done
	expect_holds 'tree 4 720 1' --min-wait 10ms --by lock
	expect_holds 'tree 2 420 0' --since +1s --by lock
	expect_holds 'tree 2 300 1;log 1 50 0' --until +1s --by lock
}

test_overlapping_captures_count_a_hold_once() {
	cp "$SCRATCH/db" copy
	expect_holds "$ALL" copy
	expect_json out.json '.dropped_holds.count == 1'
	printf '%s\n' 'start 500000' 'command other' 'node db' 'wait 501 600000 700000 queue mutex' \
		'hold 502 900000 queue mutex' 'period 1500000' | script_capture >other
	expect_holds "queue t502/502 unknown 1 900 0;$ALL" other
}

test_the_table_marks_lower_bounds() {
	kontend report --holds "$SCRATCH/db" >out
	expect_match out '^ +HELD +COUNT +P99 +MAX +EXACT +TYPE +LOCK +HOLDER +HOLDER.S CALLER$'
	expect_match out '^ *>700 ms +3 +>[0-9]+ ms +>400 ms +2 +rwsem +tree +t201/201 +split$'
	expect_match out '^ *50.0 ms +1 +50.0 ms +50.0 ms +1 +mutex +log +t301/301 +sync$'
	expect_match out '^>: a lower bound'
	expect_match out '^1 hold \(7.00 ms\) of any locks dropped'
	kontend report --holds --lock log "$SCRATCH/db" >out
	! grep -q 'lower bound' out || fail 'exact holds have a footnote'
	printf '%s\n' 'node db' 'period 1000' | script_capture >empty
	kontend report --holds empty >out
	expect_match out '^No hold was timed'
}

test_csv() {
	kontend report --holds --csv --by lock -n 1 "$SCRATCH/db" |
		cut -d, -f1-6,9- >out
	diff - out <<-EOF
		lock,type,count,held_ns,min_ns,max_ns,lower_bounds,status
		tree,rwsem,4,720000000,20000000,400000000,1,finished
		,,1,50000000,,,,omitted
		,,1,7000000,,,,dropped
	EOF
}

run_tests
