#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The holders' side in each view, on captures whose right answers can be read from their scripts.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/formats_lib.sh
. "$TOP/selftests/formats_lib.sh"

# scene FILE LINE...: ten seconds on one machine.
scene() {
	printf '%s\n' sleeps 'node db' "${@:2}" 'period 10000000' | script_capture >"$1"
}

setup() {
	scene two 'held io sync,@save,@main' 'wait 101 0 600000 a mutex 201' \
		'held running put,@main' 'wait 102 0 300000 a mutex 202' 'wait 103 0 100000 a mutex'
	scene fixed 'held running put,@main' 'wait 102 0 300000 a mutex 202' 'wait 103 0 100000 a mutex'
}

test_report_and_diff() {
	kontend report --json --by holder-caller,holder-stack ../two >json
	expect_json json '.rows | map([.holder_caller, .holder_stack, .wait_ns]) ==
		[["sync", ["sync", "save", "main"], 6e8], ["put", ["put", "main"], 3e8], ["unknown", [], 1e8]]'
	kontend report --by stack,holder-stack -n 1 ../two | tr -s ' \n' ' ' >text
	expect_match text 'waiter: fault .*holder: sync.* save.* main'
	kontend diff --by holder-stack -n 1 ../two ../fixed | tr -s ' \n' ' ' >text
	expect_match text 'sync.* save.* main'
	kontend diff --json --by holder-caller ../two ../fixed >json
	expect_json json '(.rows | length) == 3 and .rows[0].holder_caller == "sync"'
}

test_folded_stacks() {
	expect_equal "$(kontend export ../two --format folded --holders --mark-kernel)" \
		"$(printf '%s\n' 'main;put_[k] 300000000' 'main;save;sync_[k] 600000000' 'unknown 100000000')"
	expect_error 'applies only to' kontend export ../two --format csv --holders
}

slow_test_pprof() {
	kontend export ../two --holders -o out.pb.gz
	expect_equal "$(pprof_total out.pb.gz delay)" 1000000000
	expect_equal "$(pprof_total out.pb.gz delay -focus='^save$' -tagfocus=holder=t201/201)" 600000000
	kontend export ../two --by lock,holder-stack -o keyed.pb.gz
	expect_equal "$(pprof_total keyed.pb.gz delay -focus='^main$')" 900000000
}

test_events() {
	kontend export ../two --format chrome >trace
	expect_json trace '[.traceEvents[] | select(.cat == "wait") | [.args.tid, .args.holder_stack]] | sort ==
		[[101, ["sync", "save", "main"]], [102, ["put", "main"]], [103, []]]'
	kontend dump ../two >text
	expect_match text 'behind t201/201.* in sync'
}

# The holder's short interval and the waiter's own must not count.
test_intervals() {
	scene capture 'interval 201 1250000 1350000 brief' 'interval 201 900000 1500000 compact' \
		'held io sync' 'wait 101 1000000 1600000 a mutex 201' 'interval 101 900000 1700000 request' \
		'interval 201 0 2000000 outer' 'interval 202 3140000 3500000 late' \
		'held io put' 'wait 102 3000000 3200000 a mutex 202' 'wait 103 4000000 4100000 a mutex'
	kontend report --json --by interval,holder-interval capture >json
	expect_json json '.rows | map([.interval, .holder_interval, .wait_ns]) ==
		[["request", "compact", 6e8], ["[none]", "[none]", 2e8], ["[none]", "unknown", 1e8]]'
	kontend report --json capture >json
	expect_json json '(.rows | length) == 1 and (.explanation.locks[0] |
		.chain[0].intervals.largest == "compact" and (.text[1] | test("in sync, inside the interval compact,")))'
}

slow_test_an_open_wait() {
	scene capture 'held asleep nap,@main' 'waiter 101 4000000 a mutex 201'
	kontend report --json --by holder-caller capture >json
	expect_json json '(.rows | map([.holder_caller, .wait_ns])) == [["nap", 6e9]] and
		.unfinished[0].holder_stack == ["nap", "main"]'
}

run_tests
