#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kontend report, on captures whose contents make_capture.c lists.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

export TZ=UTC

setup() {
	make_capture plain
	make_capture -r rows
	make_capture -n beta -s 5 beta
}

# expect_rows FIELDS EXPECTED REPORT-ARGUMENT...: the rows' fields, as lines joined by ";".
expect_rows() {
	local fields=$1 expected=$2
	shift 2
	kontend report --json "$@" >out.json 2>stderr
	expect_equal "$(jq -r "[.rows[] | [$fields] | join(\" \")] | join(\";\")" out.json)" "$expected"
	expect_json out.json '([.rows[].count] | add) + .dropped.count + .omitted.count == .totals.count'
}

# expect_totals "COUNT WAIT_NS DURATION_NS" REPORT-ARGUMENT...
expect_totals() {
	local expected=$1
	shift
	kontend report --json "$@" >out.json 2>stderr
	expect_equal "$(jq -r '"\(.totals.count) \(.totals.wait_ns) \(.duration_ns)"' out.json)" "$expected"
}

test_table_leads_with_the_answer() {
	kontend report ../plain >out 2>stderr
	expect_equal "$(cat stderr)" ""
	expect_match out '^10.0 s on 4 CPUs: 22.5 ms spinning .* 630 ms blocked, nothing dropped$'
	sed -n 5p out >first
	expect_match first '550 ms +84% +100 .* 10.0 ms +rwsem:W +mm.mmap_lock +vm_mmap_pgoff$'
}

test_figures() {
	expect_rows '.count, .wait_ns, .spin_ns, .min_ns, .max_ns, .failed, .instances' \
		"100 550000000 0 1000000 10000000 0 1;20 100000000 20000000 5000000 5000000 10 1;1000 2000000 2000000 2000 2000 0 2;50 500000 500000 10000 10000 0 1" ../plain
	expect_json out.json '.rows[0] | (.p50_ns / 5e6 - 1 | fabs) < 0.2 and (.p99_ns / 1e7 - 1 | fabs) < 0.2'
}

test_keys() {
	expect_rows '.thread, .count' "db/101 100;web/201 20;web/201 1000;[softirq] 50" ../plain --by thread
	expect_rows .process "db/100;web/200;web/200;[softirq]" ../plain --by process
	expect_rows .cgroup "/system.slice/db.service;/kubepods/web;/kubepods/web;[softirq]" ../plain --by cgroup
	expect_rows '.holder, .holder_state' "db-flush/102 io;db/101 running;unknown unknown" ../plain --by holder
	expect_rows '.cpu, .count' "3 300;0 250;1 250;2 250" ../plain --by cpu --type spinlock
	expect_rows '.address, .count' "0xffff888100000300 500;0xffff888100000400 500" ../plain --by address --lock dentry
	expect_rows '.stack[]' "net_rx_action handle_softirqs" ../plain --by stack --caller net_rx_action
	expect_rows '.type, .count' "rwsem:W 100;mutex 20;spinlock 1050" ../plain --by type
	expect_error "'lokc' is unknown; choose from lock, address" kontend report ../plain --by lokc
}

test_sorting_and_limits() {
	expect_rows .count "1000;100" ../plain --sort count -n 2
	expect_rows .caller "cgroup_lock" ../plain --sort spin -n 1
	expect_rows .caller "vm_mmap_pgoff;cgroup_lock;net_rx_action;dput" ../plain --sort p99
}

test_filters() {
	expect_rows .count "100" ../plain -p 100
	expect_rows .count "20;1000" ../plain --tid 201
	expect_rows .count "20;1000" ../plain --cgroup /sys/fs/cgroup/kubepods/
	expect_rows .count "100;20;1000" ../plain --cgroup /
	expect_rows .count "" ../plain --cgroup /kube
	expect_rows .count "20;500" ../plain -C 1-2
	expect_rows .count "100;20" ../plain --type rwsem,mutex
	expect_rows .count "100;20" ../plain --lock 'mmap_lock,cgroup_*'
	expect_rows .count "" ../plain --lock mmap
	expect_rows .count "1000" ../plain --caller dput
}

test_events_sum_to_the_rows() {
	make_capture -e 300000 -p 2 bulk
	kontend report bulk --json --histogram --by lock,caller,thread,cpu >rows.json
	kontend report bulk --json --histogram --by lock,caller,thread,cpu --min-wait 1ns >events.json
	sed '/^"explanation"/ s/"Of the waits that passed the filters:"/null/; /^"explanation"/ s/ that passed the filters//' \
		events.json | cmp rows.json -
	expect_json events.json '.totals.count == 300000 and (.rows | length) == 2000'
}

test_events_make_ranges_and_minimums_exact() {
	local since

	for since in 03:00:02.5 2.5s +2500ms -7.5s '2026-01-02 03:00:02.5' 04:00:02.5+01:00 @1767322802.5; do
		expect_totals "176 110380000 1500000000" ../plain --since "$since" --until 03:00:04
		expect_equal "$(cat stderr)" ""
	done
	expect_totals "30 270000000 10000000000" ../plain --min-wait 7.1ms
	expect_equal "$(cat stderr)" ""
}

# A wait for mmap_lock lasts from 983 to 993 ms.
test_a_wait_that_the_range_cuts_is_unfinished() {
	kontend report ../plain --json --since 985ms --until 990ms --lock mmap_lock >out.json
	expect_json out.json '.totals.count == 0 and [.unfinished[].elapsed_ns] == [7e6]'
}

test_a_file_is_read_once_and_never_overwritten() {
	cp ../plain capture
	expect_error 'named twice' kontend report capture ./capture
	expect_error 'being read' kontend report capture -o ./capture --force
	kontend report capture --json -o out.json
	expect_json out.json '.totals.count == 1170'
}

test_approximations_are_admitted() {
	expect_totals "234 130500000 2000000000" ../rows --since 2s --until 4s
	expect_equal "$(cat stderr)" ""
	expect_totals "234 130500000 2000000000" ../rows --since 2.5s --until 4s
	expect_match stderr "has no events, so the time range was widened by 500 ms"
	expect_totals "120 650000000 10000000000" ../rows --min-wait 1ms
	expect_equal "$(cat stderr)" ""
	expect_rows .count 40 ../rows --min-wait 6.5ms
	expect_json out.json '(.totals.wait_ns / 340e6 - 1 | fabs) < 0.125'
	expect_match stderr "estimated from histograms for 40 of the waits"
}

test_rows_stand_in_for_lost_events() {
	make_capture -l lossy
	expect_totals "1170 652500000 10000000000" lossy --min-wait 1ns
	expect_json out.json '.lost_events == 100'
	expect_totals "234 130500000 2000000000" lossy --since 2.5s --until 4s
	expect_match stderr "lost some events"
}

test_a_loss_is_noticed_before_the_ring_reports_it() {
	make_capture -L lossy
	expect_totals "1170 652500000 10000000000" lossy --min-wait 1ns
	expect_totals "176 110380000 1500000000" lossy --since 3.5s --until 5s
}

test_bad_ranges_are_explained() {
	expect_error "choose one from 2026-01-02 03:00:00 UTC to 2026-01-02 03:00:10 UTC" \
		kontend report ../plain --since 04:00
	expect_error "must be later than --since" kontend report ../plain --since 03:00:04 --until 03:00:02
	expect_error "not a time; write it like 03:02" kontend report ../plain --since noon
	expect_error "end of a pipe" kontend report - --since -1s < <(cat ../plain)
}

test_losses_and_unfinished_waits_show() {
	make_capture -d -u stuck
	expect_totals "1200 3682500000 10000000000" stuck
	expect_json out.json '.dropped.count == 30 and .missed == 10 and .blind == ["spinlocks"]'
	expect_json out.json '[.unfinished[].elapsed_ns] == [3e9]'
	make_capture -u stuck
	kontend report stuck --json --until 9.5s >out.json
	expect_json out.json '[.unfinished[].elapsed_ns] == [2.5e9]'
	kontend report stuck --json --lock dentry >out.json
	expect_json out.json '.unfinished == []'
}

test_machines_merge_on_the_wall_clock() {
	expect_totals "2340 1305000000 15000000000" ../beta ../plain
	expect_json out.json '.cpus == 8 and [.nodes[].node] == ["alpha", "beta"]'
	expect_rows '.node, .count' "beta 40;alpha 20" ../beta ../plain --lock mmap_lock --since 03:00:08 --until 12s
	expect_rows '.lock, .count, .instances' "mm.mmap_lock 200 2" ../beta ../plain --by lock -n 1
}

test_one_machine_in_several_files() {
	make_capture -s 60 later
	expect_totals "2340 1305000000 20000000000" ../plain later
	expect_json out.json '.cpus == 4 and (.rows | length) == 4 and .rows[0].instances == 1'
	expect_error "named twice" kontend report later later
}

test_histograms_and_facts() {
	kontend report ../plain --lock dentry --histogram --info >out
	expect_match out '^kernel +6.12.0-test$'
	expect_match out '^from +2026-01-02 03:00:00 UTC$'
	expect_match out '^ {8}.* 1,000 '
}

test_hostile_names_stay_text() {
	make_capture -H -u hostile
	kontend report hostile --info --by lock,stack,thread,cgroup,holder,node >out
	kontend diff ../plain hostile --by lock,stack,thread,cgroup,holder,node >>out
	expect_match out '=cmd\(\)mm.mmap_lock.*\\x1b'
	iconv -f UTF-8 -t UTF-8 out >/dev/null
	! grep -qaP '[\x00-\x09\x0b-\x1f]|^</script>' out || fail "a control character got through"
}

test_a_full_disk_is_an_error() {
	expect_error "No space left" bash -c 'kontend report ../plain >/dev/full'
}

# The pause makes the work last. It starts once report is reading, as the pipe is overfilled.
test_progress_shows_only_on_a_terminal() {
	local slow='{ head -c 2000000 bulk; sleep 0.6; tail -c +2000001 bulk; } | kontend report -'

	make_capture -e 300000 bulk
	script -qec "$slow" /dev/null >out </dev/null
	expect_match out 'reading: [0-9.]+ MiB'
	bash -c "$slow" >out 2>&1
	! grep -q reading: out || fail "progress went into a file"
}

run_tests
