#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# dump and timers, on ring files and processes. Neither ever loads the module.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

last_words() {
	awk '{ print $NF }' "$@" | paste -sd ' '
}

test_columns_and_depth() {
	KONTEND_RING=ring tell calls 0 &
	wait $!
	kontend dump ring >text
	expect_equal "$(grep -cE "^[0-9:]{8}\.[0-9]{6} +tell/$! +[0-9]+  " text)" 10
	diff -u - <(sed -E 's/^[^ ]+ +[^ ]+ +//' text) <<-'EOT'
		0  call       outer
		1  message      one deep
		2  call         inner
		3  message        two deep
		4  pair           key=7 data=8
		5  return       inner
		6  return     outer
		7  packet     a\x1bb
		8  counter    level = -4
		9  message    at the top
	EOT
	# The calls that are left out still count.
	kontend dump --json --last 1 --type pair ring >json
	expect_json json '.depth == 2 and .seq == 4'
}

test_types_and_threads() {
	local tid

	KONTEND_RING=ring tell calls 0 thread 3 steps 2
	expect_equal "$(kontend dump --type message ring | last_words)" \
		'deep deep a\x1bb top 0 1 2 0 1'
	expect_equal "$(kontend dump --type call,pair --type counter ring | last_words)" \
		'outer inner data=8 -4'
	tid=$(kontend dump --json ring | jq -s 'first(.[] | select(.thread | startswith("stepper/"))).tid')
	expect_equal "$(kontend dump --tid "$tid" --type message --last 2 ring | last_words)" '1 2'
	kontend dump --type nonesuch ring >text 2>errors
	[ ! -s text ]
	expect_match errors 'none of the 20 events matches'
}

# The ring turns many times. Its last matches are far from its last events, and in two threads.
test_true_last_n_after_sigkill() {
	local status=0

	KONTEND_RING=ring KONTEND_RING_SIZE=64K tell steps 20000 thread 2 waits 50 die 9 || status=$?
	expect_equal $status 137
	kontend dump --last 5 --type message ring >text 2>errors
	expect_equal "$(last_words text)" '19997 19998 19999 0 1'
	[ ! -s errors ]
	kontend dump --last 99999999999 --json ring >json 2>errors
	expect_json json -s '[.[].time_ns] | . == sort'
	expect_equal $(($(grep -oE '[0-9,]+ events' errors | tr -dc 0-9) + $(wc -l <json))) 40054
	expect_equal "$(kontend dump --type wait ring | grep -c the_lock)" 50
}

test_a_crash_keeps_its_timers() {
	ulimit -c 0
	KONTEND_RING=ring tell steps 3 die 11 || true
	diff -u - <(kontend timers ring) <<-EOT
		step: one step
		Events:	3
		Total:	3 ms
		Mean:	1 ms
		Min:	1 ms
		Max:	1 ms
	EOT
	kontend timers --table ring >text
	expect_match text '^ *3.00 ms +3 .* step +tell +one step$'
}

test_a_counter_whose_events_were_overwritten() {
	KONTEND_RING=ring KONTEND_RING_SIZE=64K tell calls 0 steps 5000
	expect_equal "$(kontend dump --type counter ring | last_words)" -4
	expect_equal "$(kontend dump --last 1 ring | grep -c key=4999)" 1
}

test_reports_on_a_ring_file() {
	KONTEND_RING=ring KONTEND_RING_SIZE=64K tell waits 1000 steps 2
	kontend report --json ring >json
	expect_json json '.totals.count == 1000 and .dropped.count > 0 and .rows[0].lock == "the_lock"
		and .timers[0].count == 2'
	kontend export --format chrome ring >json
	expect_match json 'step 1'
	expect_error 'need a capture' kontend report --since 1s ring
}

test_a_running_process() {
	tell steps 5 pause 1 steps 4000000000 &
	wait_until test -e ready.1
	kontend timers -p $! --json >json
	expect_json json '.timers | length == 1 and .[0].count == 5 and .[0].total_ns == 5000000'
	expect_equal "$(kontend dump -p $! --last 2 --type message | last_words)" '3 4'

	# Its ring now turns far faster than it can be printed.
	touch go.1
	wait_until eval "kontend dump -p $! --last 1 --json | jq -e '.seq > 100000' >/dev/null"
	kontend dump -p $! --last 2000 --type message --json >json
	expect_json json -s '[.[].text[5:] | tonumber] | . == [range(.[0]; .[0] + 2000)]'
}

test_a_capture() {
	kontend dump --json "$TOP/selftests/data/instrumented.kontend" >all
	kontend dump --json --last 3 - <"$TOP/selftests/data/instrumented.kontend" >last
	(($(wc -l <all) > 3))
	diff <(tail -n 3 all) last
	kontend dump --last 2 "$TOP/selftests/data/version-1.kontend" >text
	expect_equal "$(grep -c '  wait  ' text)" 2
}

test_a_file_that_was_cut_short() {
	KONTEND_RING=ring tell steps 1 thread 1
	head -c 100 ring >stump
	expect_error 'cannot read stump, because it is cut short' kontend dump stump
	truncate -s -4096 ring
	kontend dump ring >text 2>errors
	expect_match errors 'ring has lost events, because it is cut short'
	expect_equal "$(grep -c ' tell/' text)" 2
}

test_refusals() {
	KONTEND_RING=ring tell calls 0
	expect_error 'no number of events' kontend dump --last 0 ring
	expect_error 'no number of events' kontend dump --last -1 ring
	expect_error 'empty name' kontend dump --type a,,b ring
	expect_error 'exclude each other' kontend timers -p 1 ring
	expect_error 'one file at a time' kontend timers ring ring
	expect_error 'ring file, which must be read alone' kontend report ring "$TOP/selftests/data/version-1.kontend"
	expect_error 'nonesuch' kontend dump nonesuch
	expect_error 'not a .*capture' kontend dump "$TOP/COPYING"
	expect_error "process $$ is not instrumented" kontend dump -p $$
	expect_error 'there is no process' kontend timers -p 2147483647
	expect_error 'cannot write' kontend dump -o /dev/full ring
	expect_error 'being read' kontend dump -o ring --force ring
}

run_tests
