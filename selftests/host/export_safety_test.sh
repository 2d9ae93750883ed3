#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What is made from a capture shows its names to nobody new, and hides none of its losses.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

setup() {
	make_capture -p 1 public
	make_capture -p 1 -n beta private
	chmod 644 public
	chmod 600 private
}

# expect_mode MODE ARGUMENT...
expect_mode() {
	kontend "${@:2}" -o out --force 2>stderr
	expect_equal "${*:2}: $(stat -c %a out)" "${*:2}: $1"
}

test_a_file_is_no_more_readable_than_its_captures() {
	local command

	umask 022
	for command in report dump timers export; do
		set -- "$command"
		[ "$command" != export ] || set -- export -f html
		expect_mode 644 "$@" ../public
		expect_mode 600 "$@" ../private
	done
	expect_mode 644 diff ../public ../public
	expect_mode 600 diff ../public ../private
	expect_mode 600 export -f chrome ../public ../private
	expect_mode 600 report - <../private
	expect_mode 600 report - < <(cat ../private)
	install -m 640 ../public shared
	expect_mode 600 report shared
}

test_no_formula_starts_after_a_semicolon() {
	printf '%s\n' 'node alpha' 'wait 101 0 5 a;=1+1;\x20@b;"-c;d\x09=e mutex' 'period 9' | script_capture >c
	kontend report --csv --by type,lock c >out.csv
	tr ';\t' '\n' <out.csv >cells
	! grep -E '^[ "]*[-=+@]' cells || fail 'a cell is a formula'
	grep -qF "mutex,\"a;'=1+1;' @b;'\"\"-c;d\\x09=e\"," out.csv
}

test_the_timeline_has_a_track_of_losses() {
	printf '%s\n' 'node alpha' 'wait 101 1 2 a mutex' 'period 1000' 'wait 101 1100 1400 a mutex dropped' \
		'loss 0 1500 7' 'period 2000' 'period 3000 0x10000' | script_capture >c
	kontend export -f chrome c >trace
	# shellcheck disable=SC2016 # jq's variable
	expect_json trace '.traceEvents | first(.[] | select(.args.name == "Not recorded").pid) as $pid |
		map(select(.pid == $pid and .ph == "X") | [.ts, .dur, .name[:40]]) == [
			[1000, 1000, "1 wait dropped (300 us); 7 events lost"],
			[2000, 1000, "The kernel\u0027s side is missing: without /d"]]'
	expect_json trace '.otherData.start_unix_ns == 1767322800e9'
}

run_tests
