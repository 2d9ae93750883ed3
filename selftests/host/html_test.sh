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

setup() {
	local sandbox=()

	add_page plain ''
	add_page lossy '-d -l -u'
	add_page hostile '-H -u' --by lock,thread,cgroup,stack
	add_page large '-r -e 200000' --by address,stack,cpu
	add_page limited '' -n 1
	add_page empty '' --type semaphore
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
		any(.plots[]; . == ["depth", "12", "-3"]) and any(.plots[]; .[:2] == ["run_queue_ns", "633 ms/s"])'
	expect_seen instrumented.filtered '.plots == [["resident_bytes", "3 MiB", "0 B"]]'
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
		all(.waiters[0][2], .holders[0][2], .unfinished[0][3], .frames[2].name; contains($ending))'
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
	expect_seen empty.opened '.complete and .rows == [] and .histogram == []'
}

run_tests
