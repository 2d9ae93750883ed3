#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What filters keep and what they say, in every command, on captures and on a replayed device.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

setup() {
	make_capture -p 1 plain
	script_capture >mixed <<-EOT
		node db
		wait 101 1000 2000 small mutex
		message 101 2500 hello Packet
		wait 201 3000 6000 tree rwsem:R
		wait 202 100000 300000 tree rwsem:W
		wait 301 50000 950000 big mutex dropped
		period 1000000
	EOT
	printf '%s\n' 'node db' 'wait 101 0 1000 journal mutex' 'wait 102 0 600000000 queue mutex' \
		'period 600000000' | script_capture >device
}

replay() {
	REPLAY=$SCRATCH/device kontend_replay "$@"
}

# expect_said TEXT COMMAND...: it succeeds, and that is all that it says on standard error.
expect_said() {
	"${@:2}" >out 2>errors
	expect_equal "$(sed 's/^kontend: //' errors)" "$1"
}

test_each_item_that_matches_nothing_is_named() {
	local report=(kontend report ../plain)

	expect_said 'nothing matches --lock mmap_lok; nearest: mm.mmap_lock' "${report[@]}" --lock dentry,mmap_lok
	expect_match out dentry.d_lockref
	expect_said 'nothing matches --caller dputt(); nearest: dput' "${report[@]}" --caller 'dputt()'
	expect_said 'nothing matches --type rwsem:R; nearest: rwsem:W' "${report[@]}" --type mutex,rwsem:R
	expect_said 'nothing matches -p 2000; nearest: web/200, db/100' "${report[@]}" -p 100,2000
	expect_said 'nothing matches -p 101, which is a thread; use --tid' "${report[@]}" -p 101
	expect_said 'nothing matches --tid 2011; nearest: web/201, db/101' "${report[@]}" --tid 2011
	expect_said 'nothing matches --cgroup kubepod; nearest: /kubepods/web' "${report[@]}" --cgroup kubepod
	expect_said 'nothing matches -C 4-5,9; nearest: 0-2' "${report[@]}" -C 3-5,9
	expect_said 'nothing matches all the filters at once, though each matches alone; leave one out' \
		"${report[@]}" --lock mmap_lock --type mutex
	expect_said '' "${report[@]}" --lock '&MM->mmap_lock' --type rwsem -p 100 --cgroup system.slice
}

test_every_command_says_so() {
	local words

	for words in 'report ../plain --json' 'export ../plain -f chrome' 'diff ../plain ../plain' 'dump ../plain'; do
		# shellcheck disable=SC2086 # several words
		kontend $words --lock mmap_lok >out 2>errors
		expect_equal "$(grep -c 'nothing matches --lock mmap_lok; nearest: mm.mmap_lock$' errors)" 1
	done
	for words in 'stat -d 20ms' 'trace -d 20ms' 'record -d 20ms -o capture' waiters; do
		# shellcheck disable=SC2086 # several words
		replay $words --lock qeue >out 2>errors
		expect_match errors 'nothing matches --lock qeue; nearest: queue$'
	done
}

test_filters_that_the_source_applies() {
	expect_said 'nothing matches --type semaphore' replay stat -d 20ms --type mutex,semaphore
	expect_said 'nothing matches --type rwsem -C 0' replay stat -d 20ms --type rwsem -C 0
	expect_said 'nothing matches -p 4000000' replay stat -d 20ms -p 100,4000000
}

test_dropped_waits_pass_no_filter() {
	local filter

	for filter in '--lock small' '-p 100' '--tid 101'; do
		# shellcheck disable=SC2086 # an option and its value
		kontend report ../mixed $filter >out 2>errors
		expect_match out '1.00 ms +100% .* small'
		expect_match out '1 dropped wait \(900 ms\) may or may not match'
		expect_match errors '1 dropped or merged wait \(900 ms\) that may or may not match'
	done
	for filter in '--type mutex,rwsem' '-C 0' '--cgroup app' '--caller fault'; do
		# shellcheck disable=SC2086 # an option and its value
		kontend report ../mixed --json $filter >json 2>errors
		expect_json json '[.totals.wait_ns, .dropped.count, .undecided_wait_ns] == [204e6, 0, 900e6]'
	done
	kontend report ../mixed --json >json
	expect_json json '[.totals.wait_ns, .dropped.count, .undecided_count] == [1104e6, 1, 0]'
}

test_dropped_waits_match_what_their_source_applied() {
	replay stat --json --ring-size 64K --type user -- tell unseen-waits 5000 >json
	expect_json json '.totals.count == 5000 and .dropped.count > 0 and .undecided_count == 0'
	replay record -o capture --ring-size 64K --type user --lock the_lock -- tell unseen-waits 5000
	kontend report --json capture >json
	expect_json json '.totals.count + .undecided_count == 5000 and .undecided_count > 0'
	replay stat --json --ring-size 64K --type user --min-wait 1s -- tell unseen-waits 5000 >json
	expect_json json '.totals.count == 0 and .undecided_count > 0'
}

# The grandchild of an uninstrumented shell waits, and it is there before kontend is.
test_a_process_takes_in_its_existing_descendants() {
	local shell recorder

	sh -c 'tell descend 0 steps 1 pause 1 waits 4 pause 2; true' &
	shell=$!
	wait_until test -e ready.1
	expect_equal "$(kontend dump -p $shell --type message | grep -c 'step 0$')" 1
	REPLAY=$SCRATCH/device kontend_replay record -p $shell --period 10ms -o capture &
	recorder=$!
	wait_until eval "kontend report --json capture 2>/dev/null | jq -e '.duration_ns > 0' >/dev/null"
	touch go.1
	wait_until test -e ready.2
	kill -TERM $recorder
	wait $recorder
	touch go.2
	wait $shell

	kontend report --json -p $shell capture >json
	expect_json json '.totals.count == 4'
	kontend report --json -p $$ capture >json
	expect_json json '.totals.count == 4'
	kontend report --json -p $recorder capture >json
	expect_json json '.totals.count == 0'
}

# expect_dump LOCKS OPTION...: the waits that dump prints.
expect_dump() {
	kontend dump --json ../mixed "${@:2}" >json 2>errors
	expect_equal "$(jq -rs 'map(.lock // empty) | join(" ")' json)" "$1"
}

test_dump_filters_as_report_does() {
	expect_dump 'tree tree' --type RWSEM
	expect_dump 'tree' --type rwsem:w
	expect_dump 'tree tree' -p 200
	expect_dump 'small tree tree' -p 200 --tid 101
	expect_dump 'small' --lock SMALL --caller 'fault()' --cgroup app -C 0
	expect_dump '' -C 1
	expect_dump 'tree big' --min-wait 10ms
	expect_dump 'tree' --since 2500us --until 40ms
	expect_said 'nothing matches --type packt; nearest: Packet' kontend dump ../mixed --type packet,packt
	expect_match out 'Packet +hello$'
	expect_error 'are for captures' kontend dump --since 1s
}

run_tests
