#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The HTML page, in headless Chromium. helpers/make_capture.c gives the answers.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# add_page NAME "CAPTURE-OPTIONS" EXPORT-OPTION...
add_page() {
	local name=$1 options
	read -ra options <<<"$2"
	shift 2
	make_capture "${options[@]}" "$name.kontend"
	kontend export --format html "$@" -o "$name.html" "$name.kontend"
	echo "<iframe name=$name src=$name.html width=1300 height=900></iframe>" >>driver.html
}

# add_scene NAME [WIDTH [EXPORT-OPTION...]]: the page of the capture that the function NAME_script describes.
add_scene() {
	"$1_script" | script_capture >"$1.kontend"
	kontend export "${@:3}" -o "$1.html" "$1.kontend"
	echo "<iframe name=$1 src=$1.html width=${2:-1300} height=900></iframe>" >>driver.html
}

# t101 waits behind t201, behind t301, behind t401. The wait of t301 has no event.
chain_script() {
	local journal=('held throttled jbd2_commit /batch' 'behind 301 journal mutex 401'
		'held lock-wait ext4_write,vfs_write' 'object /var/log/app.log')

	printf '%s\n' 'node db' sleeps \
		'held running @lookup' 'wait 102 50000 150000 table_lock pthread-mutex 103' \
		'held lock-wait' 'waiter 101 100000 table_lock pthread-mutex 201' \
		'held io' 'object /var/log/app.log' 'waiter 201 200000 inode.i_rwsem rwsem:W 301' \
		'period 500000' \
		"${journal[@]}" 'wait 201 200000 800000 inode.i_rwsem rwsem:W 301' \
		"${journal[@]}" 'behind 201 inode.i_rwsem rwsem:W 301' \
		'held lock-wait @flush,@main' 'wait 101 100000 900000 table_lock pthread-mutex 201' \
		'wait 501 600000 700000 elsewhere mutex' 'period 1000000'
}

narrow_script() {
	chain_script
}

# Thirty processes of a hundred threads each wait a second, and the last thread two.
crowd_script() {
	local tid

	echo 'node db'
	for ((tid = 1000; tid < 4000; tid++)); do
		printf '%s\n' 'held io' "wait $tid $((tid < 3999 ? 1000000 : 0)) 2000000 mm.mmap_lock rwsem:R 901"
	done
	echo 'period 2000000'
}

deadlock_script() {
	local end

	printf '%s\n' 'start 1000000' 'node db'
	for end in 2000000 3000000; do
		printf '%s\n' 'held lock-wait' 'waiter 101 0 left mutex 102' \
			'held lock-wait' 'waiter 102 1500000 right mutex 101' "period $end"
	done
}

sums_script() {
	printf '%s\n' 'start 0 no-events' 'node db' 'held rcu synchronize_net' \
		'wait 101 0 300000 rtnl_mutex mutex 201' 'waiter 102 995000 rtnl_mutex mutex' \
		'watched 200000 700000 500000' 'period 1000000'
}

nameless_script() {
	printf '%s\n' 'types sleep' sleeps 'node (none)' 'waiter 101 0 nap sleep' 'period 3000000'
}

old_script() {
	printf '%s\n' 'types unknown' 'node db' 'held preempted' 'wait 101 100000 400000 rtnl_mutex mutex 201' \
		'period 1000000'
}

setup() {
	local sandbox=()

	add_page plain ''
	add_page lossy '-d -l -u'
	add_page hostile '-H -u' --by lock,thread,cgroup,stack
	add_page large '-r -e 200000' --by address,stack,cpu
	add_page limited '' -n 1
	add_page empty '' --type semaphore
	add_scene chain
	add_scene narrow 380
	add_scene crowd
	add_scene deadlock
	add_scene sums
	add_scene old
	add_scene nameless 1300 --type sleep
	kontend export -o instrumented.html "$TOP/selftests/data/instrumented.kontend"
	echo "<iframe name=instrumented src=instrumented.html></iframe>" >>driver.html
	echo "<script src='$TOP/selftests/host/html_driver.js'></script>" >>driver.html

	[ "$(id -u)" != 0 ] || sandbox=(--no-sandbox)
	timeout 120 chromium --headless --disable-gpu --disable-quic --no-first-run \
		--disable-background-networking --disable-component-update --disable-sync \
		--host-resolver-rules='MAP * ~NOTFOUND' --allow-file-access-from-files "${sandbox[@]}" \
		--user-data-dir="$PWD/profile" --dump-dom "file://$PWD/driver.html" 2>chromium.log |
		sed -n 's/^SEEN //p' >seen.json
	[ -s seen.json ] || fail "the pages could not be driven: $(tail chromium.log)"
}

# expect_seen PAGE.STEP [JQ-OPTION...] EXPRESSION
expect_seen() {
	jq -c ".$1" ../seen.json >step.json
	shift
	expect_json step.json "$@"
}

slow_test_shows_the_reports_totals() {
	kontend report ../plain.kontend >table
	expect_seen plain.opened --arg headline "$(head -n 1 table)" '.headline == $headline'
	expect_seen plain.opened '.complete and .title == "Lock contention on alpha" and .warnings == []'
	expect_seen plain.opened '.totals | startswith("653 ms in 1,170 waits, 4 rows")'
	expect_seen plain.opened '.flame | startswith("all: 653 ms in 1,170 waits")'
	expect_seen plain.opened '.rows[0] | .[0:3] + .[5:] ==
		["550 ms", "84%", "100", "10.0 ms", "rwsem:W", "mm.mmap_lock", "vm_mmap_pgoff"]'
}

slow_test_leads_with_the_reports_answer() {
	local page

	for page in plain chain crowd deadlock; do
		kontend report --json ../$page.kontend >report.json
		expect_seen $page.opened --slurpfile report report.json \
			'.answer != [] and .answer == ($report[0].explanation | [.text // empty, .locks[].text[]])'
	done
}

slow_test_graph_follows_a_chain_to_its_root() {
	expect_seen chain.selected '.layers == [
		[["t101/101", "800 ms (89%)"], ["t102/102", "100 ms (11%)"]],
		[["table_lock", "900 ms (100%)"]],
		[["t201/201", "800 ms (89%)", "lock-wait"], ["t103/103", "100 ms (11%)", "running"]],
		[["inode.i_rwsem of /var/log/app.log", "800 ms (89%)"]],
		[["t301/301", "800 ms (89%)", "lock-wait"]],
		[["journal", "800 ms (89%)"]],
		[["t401/401", "800 ms (89%)", "throttled by /batch"]]]'
	expect_seen chain.selected '[.ribbons[] | round] == [27, 3, 27, 3, 27, 27, 27, 27]'
	expect_seen chain.opened '[.layers[1][][0]] == ["table_lock", "inode.i_rwsem of /var/log/app.log", "elsewhere"]
		and .layers[2][-1][0] == "unknown"'
	expect_seen chain.entered '[.layers[][][0]] == ["t501/501", "elsewhere", "unknown"]'
}

slow_test_graph_groups_thousands_of_threads() {
	expect_seen crowd.opened '[.layers[][][:2]] == [
		["3,000 threads of 30 processes named app", "3001 s (100%)"],
		["mm.mmap_lock", "3001 s (100%)"], ["t901/901", "3001 s (100%)"]] and
		(.graph | contains("grouped by process or name"))'
	expect_seen large.opened 'all(.layers[]; length <= 7)'
}

slow_test_a_deadlock_is_a_cycle() {
	expect_seen deadlock.selected '[.layers[][][0]] == ["t101/101", "left", "t102/102", "right", "t101/101"]
		and .layers[4][0][-1] == "↺ closes a cycle"'
	expect_seen deadlock.opened '.alarming and .lanes == [
		["t101/101 waits for left", "exact 0-100"], ["t102/102 holds left", "moment 50", "moment 100"],
		["t102/102 waits for right", "exact 25-100"], ["t101/101 holds right", "moment 50", "moment 100"]]'
	expect_seen deadlock.opened '(.story | test("waited at least 3.00 s .* still waiting at the end")) and
		(.stall_notes | test("is a cycle.* began before"))'
	expect_seen deadlock.opened 'all(.totals, .flame; contains("3.50 s in waits that had not ended"))'
}

slow_test_stall_has_its_holders_states() {
	expect_seen chain.opened '.lanes == [
		["t101/101 waits for table_lock", "exact 10-90"],
		["t201/201 holds table_lock", "mostly 10-90", "moment 50"],
		["t201/201 waits for inode.i_rwsem of /var/log/app.log", "exact 20-80"],
		["t301/301 holds inode.i_rwsem of /var/log/app.log", "mostly 20-80", "moment 50"],
		["t301/301 waits for journal", "mostly 20-80"],
		["t401/401 holds journal", "mostly 20-80"],
		["t103/103 holds table_lock", "mostly 5-15"],
		["t102/102 waits for table_lock", "exact 5-15"]]'
	expect_seen chain.opened '.stall_tips | any(. == "At this moment, t301/301 held the lock (io).") and
		any(contains("t401/401 held the lock (mostly throttled by /batch), and let go in jbd2_commit"))'
	expect_seen crowd.opened '(.lanes | length == 7 and (.[-1][0] | startswith("at least 996 other threads")))
		and .stall_notes == "1,999 shorter waits not drawn."'
}

slow_test_stall_claims_only_what_was_measured() {
	expect_seen sums.opened '[.lanes[][1:]] == [["exact 0-100"], ["mostly 0-100"]] and
		(.stall_notes | startswith("This wait has no event"))'
	expect_seen old.opened '[.lanes[][1:]] == [["exact 10-90"], ["moment 10"]] and
		(.story | endswith("When the wait began, t201/201 held the lock (preempted)."))'
	expect_seen lossy.opened '.stall_notes | contains("a gap in a lane proves nothing")'
	expect_seen empty.opened '.lanes == [] and .layers == []'
}

slow_test_a_brief_unfinished_wait_is_no_alarm() {
	expect_seen sums.opened '.unfinished[0][0] == "5.00 ms" and (.alarming | not)'
}

slow_test_a_long_sleep_is_no_alarm() {
	expect_seen nameless.opened '.unfinished[0][0] == "3.00 s" and (.alarming | not)'
}

slow_test_leaves_out_what_a_machine_lacks() {
	expect_seen nameless.opened '.title == "Sleep" and .footer[0] == "(none): 2 CPUs"'
}

slow_test_says_when_spinlocks_were_watched() {
	expect_seen sums.opened '.spin_watch | contains("armed for 500 ms, between 200 ms and 700 ms")'
	expect_seen chain.opened '.spin_watch == ""'
}

slow_test_flame_graph_shows_the_holders_side() {
	expect_seen chain.holders '[.frames[] | "\(.name) \(.percent)"] == ["all 100",
		"table_lock pthread-mutex 56", "flush 50", "main 50", "lookup 6",
		"inode.i_rwsem rwsem:W 38", "ext4_write 38", "vfs_write 38", "elsewhere mutex 6", "unknown 6"]'
}

slow_test_fits_a_narrow_window() {
	expect_seen narrow.opened '.complete and .overflow == 0 and (.layers | length) == 7'
	expect_seen hostile.opened '.overflow == 0'
}

slow_test_charts_hold_every_wait() {
	local chart

	for chart in histogram timeline; do
		expect_seen plain.opened "[.${chart}[] | capture(\"\\n(?<n>[0-9,]+) wait\").n |
			gsub(\",\"; \"\") | tonumber] | add == 1170"
	done
	expect_seen plain.opened '.timeline[0] | contains("2026-01-02 03:00:00 UTC")'
}

slow_test_plots_counters() {
	expect_seen instrumented.opened '.complete and [.intervals[][5]] == ["flush", "query", "parse"] and
		any(.plots[]; . == ["depth", "12", "-3"]) and any(.plots[]; .[:2] == ["Waiting for a CPU", "633 ms/s"])'
	expect_seen instrumented.filtered '.plots == [["Resident memory", "3 MiB", "0 B"]]'
	expect_seen plain.opened '.plots == [] and .intervals == []'
}

slow_test_sorts() {
	expect_seen plain.by_count '[.rows[][2]] == ["1,000", "100", "50", "20"]'
	expect_seen plain.by_count_rising '[.rows[][2]] == ["20", "50", "100", "1,000"]'
	expect_seen plain.by_caller '[.rows[][8]] == ["cgroup_lock", "dput", "net_rx_action", "vm_mmap_pgoff"]'
}

slow_test_flame_graph_zooms() {
	local width='def width($name): first(.frames[] | select(.name == $name).percent) // 0;'

	expect_seen plain.opened "$width"'width("vm_mmap_pgoff") == 84 and width("cgroup_lock") == 15'
	expect_seen plain.highlighted '.flame | startswith("Highlighted: 15%")'
	expect_seen plain.counted "$width"'width("vm_mmap_pgoff") == 9 and width("dput") == 85'
	expect_seen plain.zoomed "$width"'width("vm_mmap_pgoff") == 100 and width("dput") == 0'
	expect_seen plain '.unzoomed.frames == .counted.frames'
	expect_seen plain.reversed '[.frames[].name] | index("dput") + 1 == index("dentry.d_lockref spinlock")'
}

slow_test_selecting_and_filtering_narrow_the_graphs() {
	expect_seen plain.selected '.waiters == [["100 ms", "20", "web/201"]]'
	expect_seen plain.selected '.holders | length == 1 and (.[0][2] | startswith("db/101 (running"))'
	expect_seen plain.selected '.histogram | length == 1 and (.[0] | contains("20 waits"))'
	expect_seen plain.filtered '[.rows[][8]] == ["dput"]'
	expect_seen plain.filtered '.flame | startswith("all: 2.00 ms in 1,000 waits")'
}

slow_test_shows_every_loss() {
	expect_seen lossy.opened '.headline | test("30 waits .* dropped, 10 missed, 100 events lost, 1 unfinished")'
	expect_seen lossy.opened 'any(.warnings[]; startswith("Partly blind"))'
	expect_seen lossy.opened '[.unfinished[][0:4]] == [["3.00 s", "db/101", "mutex", "cgroup_mutex"]]'
	expect_seen lossy.opened '.open_stacks | startswith("Waiter: cgroup_lock <- ")'
	expect_seen plain.opened '.unfinished == []'
}

slow_test_hostile_names_stay_text() {
	local ending=$'"q\' \\,;\\x0a</script><b>\\x1b[31m\\x1b]0;x\\x07\\x09\\xff\\xc0\\xaf'

	expect_seen hostile.opened '.complete and .markup == 0 and .scripts == 2'
	expect_seen hostile.opened --arg ending "$ending" '[.rows[:2][][7]] ==
		["=cmd()cgroup_mutex" + $ending, "=cmd()mm.mmap_lock" + $ending] and
		all(.waiters[0][2], .holders[0][2], .unfinished[0][3], .frames[2].name,
			.answer[0], .layers[:3][][0][0], .lanes[0][0], .story; contains($ending))'
	iconv -f UTF-8 -t UTF-8 ../hostile.html >/dev/null
	! grep -aq '<b>' ../hostile.html || fail "a name became markup"
}

slow_test_is_self_contained_and_has_no_addresses() {
	expect_seen plain.opened '.fetched == 0'
	! grep -E 'https?:|src=|href=|ffff[0-9a-f]{12}|1844[0-9]{16}' ../{plain,lossy}.html ||
		fail "the page holds a link or an address"
}

slow_test_reads_without_its_script() {
	sed -n '/<pre id="plain">/,/<\/pre>/p' ../plain.html >plain
	expect_match plain '550 ms +84% +100 .* mm.mmap_lock +vm_mmap_pgoff'
}

slow_test_thousands_of_rows() {
	kontend report --by address,stack,cpu --sort max --json ../large.kontend >report.json
	expect_json report.json '.rows | length > 1000'
	expect_seen large --slurpfile report report.json '$report[0] as $report |
		(.opened.totals | gsub(","; "") | contains("200000 waits \($report.rows | length) rows")) and
		(.opened.rows | length) == 100 and (.more.rows | length) == 200 and
		(.by_max.rows[0][7] | startswith($report.rows[0].address))'
}

slow_test_few_or_no_rows() {
	expect_seen limited.opened '(.rows | length) == 1 and (.totals | contains("1 of 4 rows"))'
	expect_seen empty.opened '.complete and .rows == [] and .histogram == [] and
		(.answer[0] | startswith("No wait passed the filters"))'
}

run_tests
