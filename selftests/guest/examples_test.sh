#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The example programs, against the fixture.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

is_recording() {
	kontend status >text && grep -q '^recorders  1 ' text
}

has_ten() {
	(($(grep -c "tid $1 waited [1-9][0-9]* ns for $2\$" waits) == 10))
}

# sees_a_duel EXAMPLE ARGUMENT...
sees_a_duel() {
	local example waiter address

	"$BUILD/examples/$1" "${@:2}" >waits &
	example=$!
	wait_until is_recording
	# They print no type, so it takes a lock that does not begin with a spinlock of its own.
	contend duel rwsem:R -n 10 >duel.json
	read -r waiter address < <(jq -r '"\(.waiter) \(.address)"' duel.json)
	wait_until has_ten "$waiter" "$address"
	taskset 2 contend pass -n 2000 >/dev/null
	wait $example
	expect_equal "$(grep -c waited waits)" 1500
}

slow_test_through_the_library() {
	sees_a_duel watch_waits 1500
}

slow_test_with_only_the_uapi_headers() {
	sees_a_duel raw_ring 1 1500
}

run_tests
