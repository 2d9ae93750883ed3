#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# An application's stack is marked if it is too deep for its record, and only then.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# stack_of FRAMES: leaves stack.json.
stack_of() {
	KONTEND_RING=ring$1 deep_wait "$1"
	kontend report --json --by stack "ring$1"* | jq '.rows[0].stack' >stack.json
}

test_only_a_stack_that_does_not_fit_is_marked() {
	local room

	stack_of 0
	room=$((64 - $(jq length stack.json)))
	stack_of $room
	expect_json stack.json 'length == 64 and .[-1] == "_start"'
	stack_of $((room + 1))
	expect_json stack.json 'length == 64 and .[0] == "descend" and .[-1] == "[truncated]"'
}

run_tests
