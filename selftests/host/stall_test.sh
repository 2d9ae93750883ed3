#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What the page's pictures are given to draw. html_test.sh looks at the pictures.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# expect_stall EXPRESSION EXPORT-ARGUMENT...: a mark is [KIND, WAITER, FROM-MS, TO-MS].
expect_stall() {
	page_data "${@:2}" | jq '. as $page | .stall | .sites as $sites | (.worst, .marks[]) |=
		[.kind, $page.actors[$sites[.site].waiter][3], .from / 1e6, .to / 1e6]' >stall.json
	expect_json stall.json "$1"
}

test_a_listed_wait_and_its_event_are_one() {
	printf '%s\n' 'node db' 'held io' 'waiter 101 100000 a mutex 201' 'period 500000' \
		'wait 101 100000 900000 a mutex 201' 'period 1000000' | script_capture >c
	expect_stall '.worst == ["event", 101, 100, 900] and .marks == [["look", 101, 500, 500]]' - <c
	# The holder of a wait that the range cuts was not looked at then.
	expect_stall '.worst == ["open", 101, 75, 675] and .marks == [["look", 101, 475, 475]]' \
		--until +700ms c
}

test_without_events_the_lists_place_a_stall() {
	printf '%s\n' 'start 0 no-events' 'node db' 'waiter 101 100000 a mutex' 'period 900000' \
		'wait 101 100000 1000000 a mutex' 'period 2000000' | script_capture >c
	expect_stall '.worst == ["seen", 101, 100, 900] and .unplaced_ns == 9e8 and .lacks_events' c
}

test_a_wait_of_unknown_age_goes_on_through_the_lists() {
	printf '%s\n' 'node db' 'waiter 101 unknown a mutex' 'period 1000000' \
		'waiter 101 unknown a mutex' 'period 2000000' | script_capture >c
	expect_stall '.worst == ["open", 101, 0, 2000] and .marks == []' c
}

test_another_machine_has_no_part_in_a_stall() {
	printf '%s\n' 'node db' 'wait 101 0 800000 a mutex 201' 'period 1000000' | script_capture >db
	printf '%s\n' 'node web' 'wait 201 0 500000 a mutex' 'period 1000000' | script_capture >web
	expect_stall '.worst[1] == 101 and .marks == [] and (.chain | length) == 1' db web
}

# Before, during and after the stall come more waits than there is room for.
test_a_flood_leaves_the_holders_wait() {
	awk 'BEGIN {
		print "node db"
		for (us = 10; us < 3e6; us += 10) {
			print "wait 501", us - 2, us, "busy spinlock"
			if (us == 1300000)
				print "wait 201 1100000 1300000 b mutex 301"
			if (us == 1800000)
				print "wait 101 1000000 1800000 a mutex 201"
		}
		print "period 3000000"
	}' | script_capture >c
	expect_stall '.worst == ["event", 101, 100, 900] and .marks == [["event", 201, 200, 400]] and
		(.chain | length) == 2 and .forgotten_ns == 2000' c
}

test_folded_edges_keep_their_time() {
	awk 'BEGIN {
		print "node db"
		for (i = 1; i <= 12000; i++)
			print "object o" i "\nwait", 1000 + i, 0, i, "a mutex", 20000 + i
		print "period 1000000"
	}' | script_capture >c
	page_data c >page.json
	expect_json page.json '.wait_ns as $all | .edges | length <= 20002 and
		(group_by(.[1]) | map(map(.[2]) | add)) == [$all, $all]'
}

run_tests
