#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Waits that began before the measurement, and before the module was loaded.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

asleep_in_fixture() {
	[[ $(<"/proc/$1/stat") = *") "[SD]* && $(<"/proc/$1/stack") = *fixture_* ]]
}

take() {
	contend take 0 "$@" >/dev/null &
	wait_until asleep_in_fixture $!
}

has_rows() {
	kontend report capture --caller fixture_take_mutex --json 2>/dev/null |
		jq -e '.totals.wait_ns > 0' >/dev/null
}

slow_test_older_waits_give_their_time_and_are_counted_when_they_end() {
	local holder recorder waiters=()

	[ "$(uname -m)" = x86_64 ] || skip "only x86's unwinders show a sleeper's lock functions"
	unload_module
	take -m asleep
	holder=$!
	take -N before -u 1
	waiters+=($!)
	load_module totals=1
	take -N after -u 1
	waiters+=($!)

	kontend stat -d 200ms --by thread --type "$MUTEX" --caller fixture_take_mutex --json >json
	expect_json json '[.rows[] | [.count, .wait_ns]] == [[0, .duration_ns], [0, .duration_ns]]'

	kontend record -o capture --type "$MUTEX" &
	recorder=$!
	wait_until has_rows
	kill $holder
	wait "${waiters[@]}"
	kill -TERM $recorder
	wait $recorder
	kontend report capture --caller fixture_take_mutex --by thread --json >json
	expect_json json '.duration_ns as $all | .unfinished == [] and (.rows | length == 2 and
		all(.count == 1 and .wait_ns > 0 and .wait_ns < $all and .max_ns >= .wait_ns))'
}

copy_kallsyms
run_tests
