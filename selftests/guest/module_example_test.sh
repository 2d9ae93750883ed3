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

unload_all() {
	local module

	for module in kontend_example kontend_annotated; do
		[ ! -d /sys/module/$module ] || rmmod $module
	done
}

# The example goes, and then another comes and goes, perhaps at the same addresses.
slow_test_unloading_mid_measurement_keeps_timers_and_symbols() {
	trap unload_all EXIT
	dmesg -C
	insmod "$EXAMPLE"
	kontend record -o capture -- sh -ec 'sleep 0.5; rmmod kontend_example; sleep 2.5
		insmod "$0"; echo pairs 123 >/proc/kontend_annotated; rmmod kontend_annotated' \
		"$MODULES/selftests/annotated/kontend_annotated.ko"
	kontend report --json --by interval,lock,caller capture >json
	expect_json json --argjson work "$(events_in_log work)" --arg mutex "$MUTEX" '
		any(.timers[]; .name == "work" and .owner == "kontend_example" and
			.count > 0 and .count < $work and .min_ns >= 1980000) and
		any(.timers[]; .name == "pair" and .owner == "kontend_annotated" and .count == 123) and
		.intervals[0].name == "request" and
		(.counters[0] | .name == "in flight" and .last == 0) and
		any(.rows[]; .interval == "request" and .lock == "example_table_lock" and
			.caller == "example_update_table" and .type == $mutex)'
}

slow_test_resident_rings_are_a_flight_recorder() {
	trap unload_all EXIT
	load_module resident=1 resident_ring_kb=16
	insmod "$EXAMPLE"
	kontend timers --json >json
	kontend dump --json >events
	# The longest total leads. Either may, since one thread queues while the other works.
	expect_json json '.timers | (map(select(.count > 0).name) | sort) == ["queue", "work"] and
		map(.total_ns) == (map(.total_ns) | sort | reverse)'
	expect_json events -s 'any(.text // "" | test("^request [0-9]+ arrives$")) and
		any(.type == "update" and .data == 2000) and any(.lock == "example_table_lock")'
}

slow_test_disabled_code_needs_no_kontend() {
	local module=$MODULES/selftests/annotated/kontend_disabled.ko

	unload_module
	insmod "$module"
	rmmod kontend_disabled
	expect_equal "$(modinfo -F depends "$module")" ''
	size -A "$module" >sections
	expect_match sections '^\.init\.text'
	expect_equal "$(awk '$1 ~ /^(__param|__jump_table|\.text)$/ && $2' sections)" ''
	load_module
}

run_tests
