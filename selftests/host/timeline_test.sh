#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Intervals, timers, counters and applications' locks in every output that reads captures.
# data/instrumented.script gives the answers; other cases bring scripts of their own.
# shellcheck disable=SC2016 # jq's and awk's variables
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/formats_lib.sh
. "$TOP/selftests/formats_lib.sh"

sample=$TOP/selftests/data/instrumented.kontend

# capture FILE LINE...: one second on the node alpha.
capture() {
	printf '%s\n' 'node alpha' "${@:2}" 'period 1000000' | script_capture >"$1"
}

# expect_charged "INTERVAL COUNT MICROSECONDS;..." REPORT-ARGUMENT...
expect_charged() {
	kontend report --by interval --json "${@:2}" >charged.json
	expect_equal "$(jq -r '.rows | group_by(.interval) | map("\(.[0].interval) \(map(.count) | add) \(
		map(.wait_ns) | add / 1000)") | join(";")' charged.json)" "$1"
	expect_json charged.json '. as $r | all("count", "wait_ns", "spin_ns";
		. as $sum | ([$r.rows[], $r.dropped | .[$sum]] | add) == $r.totals[$sum])'
}

test_the_stored_sample_opens_whole() {
	# The sample is older than the list of the types that were measured.
	cat <(echo types unknown) "${sample%.kontend}.script" | script_capture >fresh
	diff <(kontend report --json "$sample") <(kontend report --json fresh)
	diff <(kontend export -f chrome "$sample") <(kontend export -f chrome fresh)
}

test_report_adds_nothing_to_a_plain_capture() {
	kontend report --json "$TOP/selftests/data/version-1.kontend" >json
	expect_json json 'keys - ["intervals", "timers", "counters", "sampled", "absent"] == keys'
}

test_report_text() {
	kontend report "$sample" >text
	expect_match text '^ +9.00 ms +53% +2 .* pthread-mutex +table_mutex +serve$'
	expect_match text '^ +30.0 ms +1 .* query$'
	expect_match text '^ +12.0 ms +3 +4.00 ms .* 8.00 ms +lookup +app +what it times$'
	expect_match text '^ +0 ns +0 +- .* idle '
	expect_match text '^ +12 +-3 +12 +depth +app/100$'
	expect_match text 'thread +run_queue_ns +400 ms \(133 ms/s\) +t101/101 \(75%\)$'
	expect_match text 'process +resident_bytes +1 MiB to 3 MiB +app/100$'
	expect_match text 'system +load_1 +0.50 to 1.50$'
	expect_match text '^Not available \(schedstats off\): thread io_wait_ns, io_waits\.$'
	expect_match text "^2 more; '-n all'"
	kontend report -n all "$sample" >text
	expect_match text 'thread +state +R to S'
}

test_report_json() {
	kontend report --json "$sample" >json
	expect_json json '[.intervals[] | [.name, .count, .total_ns]] ==
		[["flush", 1, 510e6], ["query", 1, 30e6], ["parse", 1, 5e6]]'
	expect_json json '.timers[0] | [.name, .count, .total_ns, .min_ns, .max_ns] == ["lookup", 3, 12e6, 1e6, 8e6]'
	expect_json json '[.counters[] | [.name, .pid, .min, .last]] == [["depth", 100, -3, 12]]'
	expect_json json '[.sampled[] | select(.name == "run_queue_ns") | [.id, .increase]] == [[101, 3e8], [201, 1e8]]'
	expect_json json '[.absent[] | [.name, .reason]] == [["io_wait_ns", "schedstats off"], ["io_waits", "schedstats off"]]'
}

test_waits_go_to_the_innermost_interval() {
	expect_charged '[none] 2 5000;flush 1 7000;parse 1 2000;query 1 3000' "$sample"
	expect_charged '[none] 1 1000;query 1 3000' "$sample" --lock mmap_lock
	expect_charged 'flush 1 7000' "$sample" --since 1.5s --until 1.7s
	expect_charged '[none] 1 4000;flush 1 7000' - --min-wait 4ms <"$sample"
	kontend report --by interval "$sample" >text
	expect_match text '^query lost 3.00 ms to mm.mmap_lock \(rwsem:R\), 10% of its 30.0 ms\.$'
	kontend export -f folded --by interval,lock "$sample" >stacks
	expect_match stacks '^parse;table_mutex 2000000$'
	kontend diff --by interval --json "$sample" "$sample" >json
	expect_match json '"interval":"query"'
}

test_an_interval_inside_a_wait_is_not_charged() {
	capture c 'interval 101 490 510 handler' 'wait 101 100 900 a mutex' 'interval 101 0 1000 outer'
	expect_charged 'outer 1 800' c
}

test_lost_and_dropped_waits_still_add_up() {
	capture lost 'wait 101 10 20 a mutex' 'wait 101 30 70 a mutex lost' 'loss 0 80 1' 'interval 101 0 100 query'
	expect_charged '[lost] 1 40;query 1 10' lost
	capture dropped 'wait 101 10 20 a mutex' 'wait 101 30 70 a mutex dropped' 'interval 101 0 100 query'
	expect_charged 'query 1 10' dropped
	capture unsure 'wait 101 10 20 a mutex' 'wait 201 10 30 a mutex' 'loss 101 80 5' 'wait 101 90 95 a mutex'
	expect_charged '[lost] 1 10;[none] 2 25' unsure
	kontend report unsure >text
	expect_match text "^An application's ring lost events"
	make_capture -r rows
	expect_charged '[lost] 1170 652500' rows
}

test_commands_without_events_refuse_intervals() {
	expect_error "needs each wait's event" kontend top --by interval
	expect_error "needs each wait's event" kontend flush --by interval
}

test_filters() {
	kontend report --json -p 200 "$sample" >json
	expect_json json '[.intervals, .timers, .counters] == [null, null, null] and
		([.sampled[] | select(.scope == "thread" or .scope == "process").id] == [201]) and
		any(.sampled[]; .name == "load_1")'
	kontend report --json -C 1 "$sample" >json
	expect_json json '[.sampled[] | select(.scope == "cpu").id] == [1] and (.intervals | length) == 3'
	kontend report --json --type user,pthread-rwlock "$sample" >json
	expect_json json '[.rows[].lock] == ["queue"]'
}

test_time_range() {
	kontend report --json --since 1.2s --until 1.8s "$sample" >json
	expect_json json '[.intervals[].name] == ["flush"] and [.timers[].total_ns] == [8e6] and .counters[0].min == 12'
	# It was last sampled before the range, and is next sampled after it.
	expect_json json '.sampled[] | select(.name == "resident_bytes") | .min == 3145728 and .max == .min'
}

test_says_that_the_kernel_is_missing() {
	printf '%s\n' 'node alpha' 'wait 101 0 5 a user' 'period 1000 0x10000' | script_capture >c
	kontend report c >text
	expect_match text "^The kernel's side is missing"
	kontend report --json c >json
	expect_json json '.blind == ["kernel"]'
}

test_workers_keep_their_labels() {
	local n

	for n in 1 2; do
		printf '%s\n' "node rack loader io $n" "interval 101 0 ${n}000 decode" 'period 5000' |
			script_capture >"$n"
	done
	kontend report --info 1 2 >text
	expect_match text '^5.00 ms of 2 workers$'
	expect_match text '^ +2.00 ms .* decode +rack loader 2 \(io\)$'
	expect_match text '^type +loader$'
	kontend report --json 1 2 "$sample" >json
	expect_json json '.cpus == 2 and [.intervals[] | select(.worker) | [.node, .worker_type, .tag, .worker]] ==
		[["rack", "loader", "io", 2], ["rack", "loader", "io", 1]]'
	kontend export -f chrome 1 2 >trace
	expect_json trace '[.traceEvents[] | select(.name == "process_name").args.name] ==
		["app on rack loader 1 (io)", "app on rack loader 2 (io)"]'
}

test_timeline_has_everything_on_one_clock() {
	kontend export -f chrome "$sample" >trace
	expect_nested trace
	jq '[.traceEvents[] | select(.ts)]' trace >events
	expect_json events '[.[] | select(.ph == "X" and .tid == 101) | [.name, .ts, .dur]] | sort_by(.[1]) == [
		["mm.mmap_lock", 1000, 1000], ["handle", 9000, 32000], ["query", 10000, 30000],
		["mm.mmap_lock", 11000, 3000], ["parse", 20000, 5000], ["table_mutex", 21000, 2000],
		["flush", 1590000, 510000], ["table_mutex", 1600000, 7000]]'
	expect_json events '[.[] | select(.ph == "i") | [.name, .ts, .args.data_hex]] ==
		[["parsing now", 15000, null], ["cache", 29000, "0xffffffffffffffff"]]'
	expect_json events '[.[] | select(.name == "depth") | [.ph, .pid, .ts, .args.value]] ==
		[["C", 100, 50000, -3], ["C", 100, 1500000, 12]]'
	expect_json events '[.[] | select(.name == "run_queue_ns (t101/101)") | [.ts, .args.per_second]] ==
		[[0, 0], [1e6, 6e8], [1.5e6, 0]]'
}

test_timeline_keeps_overlapping_intervals_exact() {
	awk 'BEGIN {
		srand(1)
		print "node alpha"
		for (i = 1; i <= 1200; i++) {
			end = i * 100 - (rand() < 0.1) * int(rand() * 90 * i)
			start = end - 1 - int(rand() * (rand() < 0.1 ? end - 1 : 9))
			print "interval 101", start, end, start "-" end
		}
		print "interval 101 0 200000 0-200000\nperiod 1000000"
	}' | script_capture >c
	kontend export -f chrome c >trace
	expect_nested trace
	expect_json trace '[.traceEvents[] | select(.cat == "interval")] | group_by(.id) |
		(.[0] | map([.name, .ts, .ts + .dur])) + (.[1:] | map([.[0].name, .[0].ts, .[1].ts])) |
		length == 1201 and all(.[0] == "\(.[1] | round)-\(.[2] | round)")'
	expect_json trace 'any(.traceEvents[]; .name == "0-200000" and .ph == "X") and any(.traceEvents[]; .ph == "b")'
}

test_timeline_survives_unpaired_calls() {
	capture c 'return 101 5 early' 'call 101 10 outer' 'call 101 20 inner' 'return 101 30 outer' \
		'call 101 40 stuck' 'message 101 50 last'
	kontend export -f chrome c >trace
	expect_nested trace
	expect_json trace '[.traceEvents[] | select(.cat == "call" or .cat == "return") | [.name, .dur, .args.unfinished]] ==
		[["early", null, null], ["inner", 10, true], ["outer", 20, null], ["stuck", 10, true]]'
}

test_application_locks_in_profiles() {
	kontend export -o p.pb.gz "$sample"
	expect_equal "$(pprof_total p.pb.gz delay -tagfocus=type=pthread-mutex)" 9000000
	kontend export -f folded --mark-kernel "$sample" >stacks
	expect_equal "$(<stacks)" $'fault_[k] 4000000\nserve 13000000'
	kontend export -f contention "$sample" >text
	expect_match text '^9000000 2 @ 0x400011$'
	kontend report --by holder --type pthread-mutex "$sample" >text
	expect_match text ' t201/201$'
}

test_dump_lines() {
	kontend dump --tid 101 "$sample" | cut -c 16- | tr -s ' ' >text
	expect_match text '^ t101/101 8 interval query took 30.0 ms$'
	expect_match text '^ t101/101 7 cache key=7 data=18446744073709551615$'
	expect_match text '^ t101/101 4 wait 2.00 ms pthread-mutex table_mutex serve behind t201/201$'
	kontend dump --json "$sample" >json
	expect_json json -s '[.[] | select(.depth) | [.type, .depth]][:6] ==
		[["call", 0], ["message", 1], ["interval", 1], ["cache", 1], ["interval", 1], ["return", 0]]'
}

test_hostile_names_stay_text() {
	local name='"\x0a</script><b>\x1b[31m\xff' output

	capture c "counter system $name count level" "counter cpu $name count $name" "sample system $name 0 0 1" \
		"wait 101 1 2 $name user" "interval 101 0 5 $name" "call 101 6 $name" "value 101 7 $name 1" \
		"message 101 8 a\\x00b$name $name" "timer $name 1"
	for output in 'report -n all --by interval' 'report --json' 'export -f chrome' dump 'dump --json'; do
		# shellcheck disable=SC2086 # several words
		kontend $output c >out
		expect_plain_text out
		[[ $output != *json && $output != *chrome ]] || expect_json out -s 'length > 0'
	done
	expect_json out -s 'any(.[]; .text // "" | startswith("a\\x00b\"\n"))'
	kontend export -f html c >page
	! grep -aq '<b>' page || fail "a name became markup"
}

test_page_plots() {
	page_data "$sample" >data
	# 240 points cover the three seconds.
	expect_json data '.plots | INDEX(.name) | map_values([.points[40, 100, 200] | round]) |
		.resident_bytes == [1048576, 3145728, 3145728] and .depth == [-3, -3, 12] and
		.frequency_hz == [2.5e9, 2.5e9, 2.5e9] and .run_queue_ns == [33333333, 633333333, 33333333] and
		.kswapd_runs == null'
}

test_page_stays_small_with_ten_thousand_threads() {
	awk 'BEGIN {
		print "node alpha\ncounter thread minor_faults count cumulative"
		for (second = 0; second < 2; second++)
			for (tid = 1; tid <= 10000; tid++)
				print "sample thread minor_faults", tid, second * 1000000, second * 3
		print "period 1000000"
	}' | script_capture >c
	page_data c >data
	expect_json data '.plots | length == 1 and .[0].subjects == 10000 and (.[0].points[100] | round) == 30000'
	(($(wc -c <data) < 20000))
}

run_tests
