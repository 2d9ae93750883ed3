#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Hold times through the command: live, from a capture, and from the resident recorder.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/running_lib.sh
. "$TOP/selftests/running_lib.sh"

DUEL='contend duel slab -n 20 -u 2000 >truth'

setup() {
	copy_kallsyms
}

# The duel's holder takes the lock while it is free, so every hold is a lower bound.
expect_duel() {
	expect_json report.json --slurpfile truth truth '$truth[0] as $truth |
		[.rows[] | select(.caller == "fixture_wait_for_lock") | '"$NOT_INNER_SPINLOCK"' | .lock] as $locks |
		[.holds[] | select(.holder == "holder/\($truth.holder)" and .lock == $locks[0] and
			.type != "spinlock")] |
		(map(.count) | add) == 20 and (map(.lower_bounds) | add) == 20 and
		all(.holder_caller != "unknown") and (map(.held_ns) | add |
			. * 1.01 >= 20 * 2e6 and . <= $truth.wait_ns * 1.01)'
}

slow_test_a_default_capture_has_them() {
	kontend record -o duel.kontend -- sh -c "$DUEL"
	kontend report --holds --json duel.kontend >report.json
	expect_duel
}

slow_test_flush() {
	kontend enable
	sh -c "$DUEL"
	kontend disable
	expect_error 'add --keep' kontend flush --holds --csv
	expect_error 'no place for --holds' kontend flush --holds --format contention
	kontend flush --holds --json >report.json
	expect_duel
	kontend flush --holds --json >report.json
	expect_json report.json '.holds == []'
}

# Their names come from the waiter's frames, which at first only a stack sample has.
slow_test_applications_locks_have_the_names_of_their_waits() {
	start_program futex_locks locks
	kontend stat --holds --json -o report.json --by lock,address,thread -- \
		sh -c 'echo >&3; sed "/^done$/Q" <&4 >truth'
	expect_json report.json '[.holds[] | select(.type | test("^pthread-"))] as $holds |
		[.rows[] | [.lock, .address]] as $waits |
		'"$APP_ROWS"' | map(select(.thread == "plain"))[0] as $plain |
		([$holds[] | [.lock, .address]] - $waits) == [] and
		([$holds[] | select(.address == $plain.address) | .count] | add) >= 3'
}

run_tests
