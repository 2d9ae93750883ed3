#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The example module, as the command sees it.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

EXAMPLE=$MODULES/module/example/kontend_example.ko

# The events of the timer NAME, by the summary that unloading printed.
events_in_log() {
	dmesg -t | grep -A1 "^$1: " | sed -n 's/.*Events:\t//p'
}

unload_example() {
	[ ! -d /sys/module/kontend_example ] || rmmod kontend_example
}

test_unloading_mid_measurement_keeps_timers_and_symbols() {
	trap unload_example EXIT
	dmesg -C
	kontend record -o capture -- sh -c 'insmod "$0" && sleep 1 && rmmod kontend_example && sleep 1.5' \
		"$EXAMPLE"
	kontend report --json --by interval,lock,caller capture >report
	expect_json report --argjson work "$(events_in_log work)" --arg mutex "$MUTEX" '$work > 0 and
		[.timers[] | [.name, .owner, .count]] - [["queue", "kontend_example", $work]] ==
			[["work", "kontend_example", $work]] and
		(.intervals[0] | .name == "request" and .count == $work) and
		(.counters[0] | .name == "in flight" and .last == 0) and
		any(.rows[]; .interval == "request" and .lock == "example_table_lock" and
			.caller == "example_update_table" and .type == $mutex)'
}

test_resident_rings_are_a_flight_recorder() {
	trap unload_example EXIT
	load_module resident=1 resident_ring_kb=64
	dmesg -C
	insmod "$EXAMPLE"
	kontend timers --json >timers
	rmmod kontend_example
	kontend dump --json >events
	expect_json timers --argjson work "$(events_in_log work)" \
		'.timers[] | select(.name == "work") | .count > 0 and .count <= $work and .min_ns >= 1980000'
	expect_json events -s 'any(.text // "" | test("^request [0-9]+ arrives$")) and
		any(.type == "update" and .data == 2000) and any(.lock == "example_table_lock")'
}

test_disabled_code_needs_no_kontend() {
	local module=$MODULES/selftests/annotated/kontend_disabled.ko

	unload_module
	insmod "$module"
	rmmod kontend_disabled
	expect_equal "$(modinfo -F depends "$module")" ''
	expect_equal "$(size -A "$module" | grep -cE '^(__param|__jump_table|\.text +[1-9])')" 0
	load_module
}

run_tests
