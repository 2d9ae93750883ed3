#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Each export format, read back by a reader that is not ours. The answers are those
# at the top of helpers/make_capture.c.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/formats_lib.sh
. "$TOP/selftests/formats_lib.sh"

# ../lossy has the 1,170 waits of ../plain, 30 dropped ones of 1 ms, and 3 s of an open one.
COUNT=1200 WAIT_NS=3682500000
# What make_capture -H puts after each name, once escaped for a terminal.
TAIL='"q'\'' \,;\x0a</script><b>\x1b[31m\x1b]0;x\x07\x09\xff\xc0\xaf'
ALL_KEYS=lock,type,caller,stack,thread,process,cgroup,cpu,holder,node

setup() {
	umask 022
	make_capture plain
	make_capture -d -l -u lossy
	make_capture -H -u hostile
	make_capture -n beta -s 5 beta
}

test_json_gives_the_reports_totals() {
	kontend export ../lossy -o out.json
	kontend report ../lossy --json | cmp - out.json
	expect_json out.json ".version == 1 and .duration_ns == 1e10 and .missed == 10 and
		.totals.count == $COUNT and .totals.wait_ns == $WAIT_NS and
		.dropped == {count: 30, wait_ns: 3e7, spin_ns: 0, blocked_ns: 3e7} and
		.lost_events == 100 and .blind == [\"spinlocks\"]"
	expect_json out.json '.rows[0] | del(.p50_ns, .p99_ns) == {lock: "cgroup_mutex",
		named_by: "symbol", caller: "cgroup_lock", type: "mutex", count: 20, wait_ns: 31e8,
		spin_ns: 2e7, blocked_ns: 308e7, min_ns: 5e6, max_ns: 5e6, failed: 10, instances: 1}'
	expect_json out.json '.unfinished | map([.thread, .holder, .elapsed_ns, .holder_stack]) ==
		[["db/101", "db-flush/102", 3e9, ["schedule", "do_nanosleep"]]]'
}

test_json_adds_up_under_every_key() {
	local key

	for key in ${ALL_KEYS//,/ } address; do
		kontend export ../lossy --format json --by "$key" -n 2 >out
		expect_json out --arg key "$key" '(.rows | length == 2 and all(has($key) and has("type")))
			and .totals == ([.rows[], .omitted, .dropped] as $parts |
				.totals | with_entries(.key as $sum | .value = ($parts | map(.[$sum]) | add)))'
	done
	kontend export ../plain --format json --by $ALL_KEYS >out
	expect_json out '.rows[0] | .cpu == 0 and .thread == "db/101" and .process == "db/100" and
		.stack == ["vm_mmap_pgoff", "ksys_mmap_pgoff", "do_syscall_64", "main"] and .pod == null and
		.holder_state == "io" and .holder_cgroup == "/system.slice/db.service"'
	expect_json out '.rows[1].pod == "shop/web-0"'
}

test_several_machines_are_labelled_as_in_report() {
	kontend export ../plain ../beta --format json >out
	kontend report ../plain ../beta --json | cmp - out
	expect_json out '.rows | map(.node) | unique == ["alpha", "beta"]'
}

test_csv_gives_the_reports_rows_and_totals() {
	kontend export ../lossy --by $ALL_KEYS -o out.csv
	kontend report ../lossy --by $ALL_KEYS --json >report.json
	csv_to_json out.csv >out
	expect_json out "(map(.count | tonumber) | add) == $COUNT and
		(map(.wait_ns | tonumber) | add) == $WAIT_NS"
	expect_json out --slurpfile report report.json 'map(select(.status | IN("finished", "waiting")) |
		del(.status, .elapsed_ns)) ==
		($report[0].rows | map(if .count == 0 then (.min_ns, .max_ns, .p50_ns, .p99_ns, .failed) = null
			else . end | del(.throttled_by) | .stack |= join(" <- ") | map_values(. // "" | tostring)))'
	expect_json out 'map(select(.status != "finished") | [.status, .lock, .count, .elapsed_ns]) ==
		[["waiting", "cgroup_mutex", "0", ""],
		["unfinished", "cgroup_mutex", "0", "3000000000"], ["dropped", "", "30", ""]]'
}

test_pprof_gives_the_reports_totals() {
	kontend export ../lossy -o out.pb.gz
	gzip -t out.pb.gz
	expect_equal "$(pprof_total out.pb.gz contentions)" $COUNT
	expect_equal "$(pprof_total out.pb.gz delay)" $WAIT_NS
	expect_equal "$(pprof_total out.pb.gz delay -focus='\[dropped\]')" 30000000
	expect_equal "$(pprof_total out.pb.gz delay -tagfocus=lock=mmap_lock)" 550000000
	expect_equal "$(pprof_total out.pb.gz contentions -tagfocus=thread=web/201)" 1020
	expect_equal "$(pprof_total out.pb.gz contentions -tagfocus=type=spinlock)" 1050
	pprof -traces out.pb.gz | tr -s ' \n' ' ' >traces
	expect_match traces 'Type: delay .* 550ms vm_mmap_pgoff ksys_mmap_pgoff do_syscall_64 main -'
	pprof -comments out.pb.gz >comments
	expect_match comments '^Unfinished: db/101 waits for mutex cgroup_mutex .* for 3.00 s$'

	kontend export ../plain --format pprof --by cpu >by_cpu
	expect_equal "$(pprof_total by_cpu contentions -tagfocus='cpu=^3$')" 300
}

test_contention_text_gives_the_reports_totals() {
	kontend export ../lossy --format contention >out
	expect_equal "$(head -n 4 out | tr '\n' '|')" \
		'--- contention:|sampling period = 1|cycles/second = 1000000000|discarded samples = 30|'
	expect_equal "$(pprof_total out contentions)" $((COUNT - 30))
	expect_equal "$(pprof_total out delay)" $WAIT_NS
	expect_match out '^550000000 100 @( 0xffffffff81[0-9a-f]{6}){3} 0x40[0-9a-f]{4}$'
	expect_match out '^# Unfinished: db/101 '
}

test_folded_stacks_give_the_reports_totals() {
	kontend export ../lossy -o out.folded 2>stderr
	expect_match out.folded ';cgroup_lock 3100000000$'
	LC_ALL=C sort -uc out.folded
	expect_match out.folded '^main;do_syscall_64;ksys_mmap_pgoff;vm_mmap_pgoff 550000000$'
	flamegraph out.folded >out.svg
	expect_equal "$(flamegraph_total out.svg all)" $WAIT_NS
	expect_equal "$(flamegraph_total out.svg dput)" 2000000
	expect_equal "$(flamegraph_total out.svg '[dropped]')" 30000000

	kontend export ../plain --format folded --by process,stack,lock --mark-kernel >out
	expect_match out '^db/100;main;do_syscall_64_\[k\];.*;mm.mmap_lock 550000000$'
	expect_equal "$(kontend export ../plain --format folded --by node)" 'alpha 652500000'
}

test_a_name_that_ends_in_a_number_is_no_weight() {
	make_capture -n 'rack 12' capture
	kontend export capture --format folded --by node | flamegraph >out.svg
	expect_equal "$(flamegraph_total out.svg rack_12)" 652500000
}

test_chrome_has_every_wait() {
	kontend export ../plain -o out.trace.json
	expect_nested out.trace.json
	expect_json out.trace.json '[.traceEvents[] | select(.ph == "X")] | length == 1170 and
		(map(.dur) | add) == 652500 and (map(.args.wait_ns) | add) == 652500000'
	expect_json out.trace.json '[.traceEvents[] | select(.ph == "M") | [.name[0:1], .args.name]] |
		sort == [["p", "CPUs"], ["p", "db"], ["p", "web"],
			["t", "CPU 0"], ["t", "CPU 3"], ["t", "db"], ["t", "web"]]'
	expect_json out.trace.json 'first(.traceEvents[] | select(.name == "mm.mmap_lock")) |
		[.pid, .tid, .ts, .dur, .args.holder] == [100, 101, 92000, 1000, "db-flush/102"]'
	expect_json out.trace.json '.traceEvents | (.[] | select(.args.name == "CPU 3").tid) as $cpu |
		map(select(.args.context == "softirq").tid) | unique == [$cpu]'
}

test_chrome_shows_what_it_lacks() {
	kontend export ../lossy --format chrome >out
	expect_json out ".otherData | .totals.count == $COUNT and .totals.wait_ns == $WAIT_NS"
	expect_json out '.otherData.totals.count == .otherData.dropped.count +
		([.traceEvents[] | if .cat == "wait" then 1 elif .cat == "loss" then .args.count
			else 0 end] | add)'
	expect_json out '[.traceEvents[] | select(.cat == "unfinished") | [.tid, .ts, .dur]] ==
		[[101, 7e6, 3e6]]'

	make_capture -r -d rows
	kontend export rows --format chrome >out 2>stderr
	expect_match stderr 'holds no events'
	expect_json out "[.traceEvents[] | select(.ph == \"C\").args[]] | add * 1e9 | round == 682500000"
}

test_chrome_slices_nest() {
	make_tangle | kontend export - --format chrome >out
	expect_nested out
	expect_json out '[.traceEvents[] | select(.ph == "X") | [.name, .ts, .dur, .tid == 7]] == [
		["inner", 2, 1, true], ["outer", 1, 8, true], ["starts_early", 9, 3, true],
		["last_inner", 14, 1, true], ["ends_early", 13, 2, true],
		["in_hardirq", 21, 1, false], ["in_idle", 20, 3, false]]'
	expect_json out '[.traceEvents[] | select(.id) | [.name, .ph, .id, .ts]] == [
		["foreign_1", "b", 1, 19], ["foreign_1", "e", 1, 30],
		["foreign_2", "b", 2, 22.5], ["foreign_2", "e", 2, 31]]'
}

test_chrome_puts_machines_on_one_clock() {
	kontend export ../beta ../plain --format chrome >out
	expect_json out '[.traceEvents[] | select(.name == "mm.mmap_lock")] | group_by(.pid) |
		map([.[0].args.node, .[0].pid, .[0].ts]) ==
		[["alpha", 100, 92000], ["beta", 10005100, 5092000]]'
	expect_json out 'any(.traceEvents[]; .pid == 10005100 and .args.name == "db on beta")'
}

slow_test_speedscope_reads_the_timeline() {
	local page sandbox=()

	page=$("$TOP/selftests/tools/fetch-speedscope.sh") || skip "npm could not fetch speedscope"
	{
		cat "$TOP/selftests/host/speedscope_driver.js"
		echo "speedscope.loadFileFromBase64('trace.json',"
		echo "'$(kontend export ../plain --format chrome | base64 -w0)');"
	} >load.js
	[ "$(id -u)" != 0 ] || sandbox=(--no-sandbox)
	timeout 120 chromium --headless "${sandbox[@]}" --no-first-run --disable-quic \
		--disable-background-networking --disable-component-update \
		--host-resolver-rules='MAP * ~NOTFOUND' --enable-unsafe-swiftshader \
		--user-data-dir="$PWD/profile" --virtual-time-budget=60000 \
		--dump-dom "file://$page/index.html#localProfilePath=$PWD/load.js" 2>chromium.log |
		sed -n 's/^SEEN //p' | base64 -d >seen
	[ -s seen ] || fail "speedscope did not open it: $(tail chromium.log)"
	expect_json seen '[.profiles[].events[] | if .type == "O" then -.at else .at end] |
		length == 2 * 1170 and add == 652500'
	expect_json seen 'any(.profiles[]; .name == "db (pid 100), db (tid 101)")'
}

test_hostile_names_stay_text_in_json() {
	local tail=$'"q\' \\,;\n</script><b>\e[31m\e]0;x\a\t\\xff\\xc0\\xaf'

	kontend export ../hostile --format json --by $ALL_KEYS >out
	expect_plain_text out
	expect_json out --arg tail "$tail" '.rows[1] | .lock == "=cmd()mm.mmap_lock" + $tail and
		.thread == "=cmd()db" + $tail + "/101" and .stack[3] == "=cmd()main" + $tail'
	kontend export ../hostile --format chrome >trace
	expect_plain_text trace
	expect_json trace --arg tail "$tail" '.traceEvents |
		any(.ph == "M" and .args.name == "=cmd()db" + $tail) and
		(map(select(.name == "=cmd()mm.mmap_lock" + $tail)) | length == 100)'
	! grep '</script' out trace || fail 'it would end a script element'
}

test_hostile_names_stay_text_in_csv() {
	kontend export ../hostile --format csv --by $ALL_KEYS >out.csv
	expect_plain_text out.csv
	csv_to_json out.csv >out
	expect_json out --arg lock "'=cmd()mm.mmap_lock$TAIL" '.[1].lock == $lock and
		all(.[][]; test("^[-=+@]") | not) and (map(.count | tonumber) | add) == 1170'
}

test_hostile_names_stay_text_in_profiles() {
	local format

	for format in pprof contention; do
		kontend export ../hostile --format $format -o $format
		expect_equal "$(pprof_total $format delay)" 3652500000
	done
	expect_plain_text contention
	{ pprof -traces pprof && pprof -comments pprof; } >shown
	expect_plain_text shown
	grep -qF "lock:  =cmd()mm.mmap_lock$TAIL" shown
	grep -qF "550ms   =cmd()vm_mmap_pgoff$TAIL" shown

	kontend export ../hostile --format folded --by thread,stack -o folded
	expect_plain_text folded
	expect_equal "$(awk -F';' '{ print NF }' folded | sort | xargs)" '3 5 5 5 5'
	flamegraph folded >out.svg
	expect_equal "$(flamegraph_total out.svg all)" 3652500000
}

# The capture's kernel addresses start with ffff8881 or ffffffff81.
has_address() {
	gzip -cdf "$1" >bytes
	grep -qaiE 'ffff8881|ffffffff81|18446(61|74)[0-9]{13}' bytes ||
		LC_ALL=C grep -qaP '[\x80-\xff]{9}\x01' bytes # a protobuf number above 2^63
}

test_only_contention_text_and_by_address_show_addresses() {
	local format

	umask 022
	for format in pprof folded json csv html chrome; do
		if [ $format = chrome ]; then
			kontend export ../lossy --format $format -o $format
		else
			kontend export ../lossy --format $format --by $ALL_KEYS -o $format
			kontend export ../lossy --format $format --by address -o $format.address
			has_address $format.address
			expect_equal "$(stat -c %a $format.address)" 600
		fi
		! has_address $format || fail "$format shows an address"
		expect_equal "$(stat -c %a $format)" 644
	done
	kontend export ../lossy -o out.contention
	has_address out.contention
	expect_equal "$(stat -c %a out.contention)" 600
}

test_no_waits_still_make_valid_files() {
	local format

	for format in pprof contention folded chrome json csv; do
		kontend export ../plain --type semaphore --format $format -o $format
	done
	expect_equal "$(pprof_total pprof delay) $(pprof_total contention delay)" '0 0'
	expect_equal "$(wc -c <folded) $(csv_to_json csv)" '0 []'
	expect_json json '.rows == [] and .totals.count == 0'
	expect_json chrome '.otherData.totals.count == 0'
}

test_bad_command_lines_are_explained() {
	expect_error 'name a capture' kontend export --format json
	expect_error 'choose a format.*pprof' kontend export ../plain
	expect_error 'choose a format' kontend export ../plain -o out.txt
	expect_error 'format.*folded' kontend export ../plain --format svg
	expect_error '-n does not apply to --format pprof' kontend export ../plain -n 3 -o out.pb.gz
	expect_error 'only to --format folded' kontend export ../plain --mark-kernel -o out.csv
	expect_error 'missing/out.csv: No such file' kontend export ../plain -o missing/out.csv
	expect_error 'Is a directory' kontend export ../plain --format csv -o .
	expect_error 'no\\x1b\[2J' kontend export $'no\e[2J' -o out.csv
	expect_equal "$(ls)" stderr
}

test_binary_output_is_kept_from_a_terminal() {
	! script -qec 'kontend export ../plain --format pprof' /dev/null >shown || fail 'it succeeded'
	expect_match shown 'binary.*-o FILE'
}

test_files_are_not_lost() {
	cp ../plain capture
	echo precious >out.csv
	expect_error 'exists.*--force' kontend export capture -o out.csv
	expect_error 'missing' kontend export missing -o out.csv --force
	expect_equal "$(cat out.csv)" precious
	expect_error 'being read' kontend export capture --format csv -o ./capture --force
	cmp capture ../plain
	kontend export capture -o out.csv --force
	expect_match out.csv '^mm.mmap_lock,'
	expect_equal "$(echo *)" 'capture out.csv stderr'
}

test_a_file_that_appears_meanwhile_is_kept() {
	mkfifo input
	{ echo precious >out.csv && cat ../plain; } >input &
	expect_error 'out.csv: File exists' kontend export input -o out.csv
	expect_equal "$(cat out.csv) $(echo *)" 'precious input out.csv stderr'
}

test_an_open_descriptor_is_written_to() {
	echo before >log
	kontend export ../plain --format folded --by node -o /dev/fd/3 3>>log
	expect_equal "$(xargs <log)" 'before alpha 652500000'
}

test_an_interrupted_export_leaves_nothing() {
	mkfifo input
	kontend export input -o out.csv &
	exec 3>input # returns once the command has got as far as reading
	compgen -G 'out.csv.*' >/dev/null
	kill $!
	wait $! || true
	expect_equal "$(ls)" input
}

test_write_errors_are_reported_once() {
	local format

	for format in pprof contention folded chrome json csv html; do
		expect_error 'No space left' kontend export ../plain --format $format -o /dev/full
		expect_equal "$(wc -l <stderr)" 1
		expect_error 'No space left' sh -c "kontend export ../plain --format $format >/dev/full"
		expect_equal "$(wc -l <stderr)" 1
	done
	expect_error 'too large' bash -c 'trap "" XFSZ; ulimit -f 8
		kontend export ../plain -o out.trace.json'
	expect_equal "$(ls)" stderr
}

run_tests
