#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A real recording, exported. The formats' own readers are in host/export_test.sh.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/formats_lib.sh
. "$TOP/selftests/formats_lib.sh"

test_a_recording_exports_with_its_totals() {
	local format wait_ns

	kontend record -o capture -- contend duel mutex -n 20 -u 1000 -N $'=a"\n\e[2J\xff' >duel.json
	for format in json folded contention chrome pprof; do
		kontend export capture --format $format -o $format
	done
	gzip -dc pprof >profile
	wait_ns=$(jq -e 'select(any(.rows[]; .lock == "fixture_mutex" and .count == 20)).totals.wait_ns' json)
	expect_equal "$(awk '{ sum += $NF } END { printf "%.0f", sum }' folded)" "$wait_ns"
	expect_equal "$(awk '$3 == "@" { sum += $1 } END { printf "%.0f", sum }' contention)" "$wait_ns"
	expect_match folded ';fixture_wait_for_lock [0-9]+$'
	expect_match profile fixture_wait_for_lock

	expect_plain_text chrome
	expect_nested chrome
	expect_json chrome --slurpfile duel duel.json '.traceEvents | map(select(.tid == $duel[0].waiter)) |
		(map(select(.name == "fixture_mutex")) | length == 20) and
		any(.name == "thread_name" and .args.name == "=a\"\n\u001b[2J\\xff")'

	expect_match contention ' @ 0xffff'
	! grep -aiE 'ffff[0-9a-f]{12}' json folded chrome profile || fail 'an address is shown'
}

copy_kallsyms
run_tests
