#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Options as people and their other tools spell them. Each form must select what the clean one does.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

export TZ=UTC0

# Eight hours from 03:00, with a stall of 9 s at 03:02.
setup() {
	script_capture >night <<-EOT
		node db
		wait 101 1000 2000 early mutex
		wait 201 120000000 129000000 stall rwsem:W
		wait 301 400000000 400002000 late mutex
		period 28800000000
	EOT
}

# expect_locks "LOCK..." REPORT-ARGUMENT...
expect_locks() {
	kontend report --json "${@:2}" ../night >out.json
	expect_equal "${*:2}: $(jq -r '[.rows[].lock] | sort | join(" ")' out.json)" "${*:2}: $1"
}

test_times_that_date_prints() {
	local format

	for format in -R -Ins +%s +%s%3N '+%b %e %T' '+%a %b %e %r %Z %Y'; do
		expect_locks early --until "$(LC_ALL=C date -d @1767322860 "$format")"
	done
	expect_locks 'late stall' --since "$(LC_ALL=C TZ=PST8PDT date -d @1767322860)"
}

test_doubtful_times_are_explained() {
	expect_error '03:02 or \+03.02s' kontend report ../night --since 03.02
	expect_error "'\\+5m'.*'-5m'.*'5m ago'" kontend report ../night --since 5m
	expect_error "no file '03:02'.*quotes" kontend report ../night --since 2026-01-02 03:02
}

test_decimal_commas() {
	expect_locks 'late stall' --min-wait '1,5 ms'
	expect_error 'thousands or decimals; write 1500 or 1.500' kontend report ../night --min-wait 1,500us
	expect_error 'thousands or decimals' kontend diff ../night ../night --fail-above 1,000%
	kontend diff ../night ../night --fail-above '2,5 %' >/dev/null
}

test_lists_of_ids() {
	expect_locks 'early late' -p '300 100'
	expect_locks 'early late' --tid $'101\n301\n'
	expect_locks 'early late' -p 300 100
	expect_locks 'early late stall' --pid=300 100 --tid 7 201 -C $'0 1\n'
}

test_a_file_named_by_a_number_is_no_id() {
	cp ../night 200
	kontend report --json -p 100 200 >out.json
	expect_json out.json '[.rows[].lock] == ["early"]'
}

test_an_empty_list_of_ids_is_explained() {
	expect_error 'found no process' kontend report ../night -p $' \n'
	expect_error 'found no process' kontend report ../night -p
	expect_error 'found no process' kontend report -p ../night
	expect_error 'found no process' kontend report ../night --tid --json
}

test_any_case_and_stray_spaces() {
	expect_locks 'early late' --type $'MUTEX\tSpinlock' --sort ' P99 ' -n ALL --by LOCK
	expect_locks stall -n ' 1 '
	kontend export ../night -f 'CSV ' >out
	expect_match out '^stall,'
	expect_error 'with -o FILE' kontend record --trigger 'WAIT>1S' --trigger SIGNAL --trigger 'Interval:q>1s'
	expect_error "unexpected 'x'" kontend watch --high-frequency ON --add 1 2 --remove '3 4' x
}

test_keys_by_their_other_names() {
	kontend report ../night --json --by PID --by 'tid lock' --by process >out.json
	expect_json out.json '.rows[0] | [.process, .thread, .lock, .caller] == ["app/200", "t201/201", "stall", null]'
}

test_comm_joins_threads_of_one_name() {
	make_capture alpha
	make_capture -n beta beta
	kontend report alpha beta --type rwsem --by comm --json >out.json
	expect_json out.json '[.rows[] | [.comm, .count]] == [["db", 200]]'
}

run_tests
