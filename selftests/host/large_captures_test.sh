#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Captures that are too large to be recorded, read or exported whole. make_churn says what is in them.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

SITES=160000

slow_test_a_late_stall_keeps_its_holder() {
	make_churn -u $((2 * SITES)) >capture
	kontend report capture >text
	expect_match text 'were merged.*--full'
	expect_match <(tr '\n' ' ' <text | tr -s ' ') 'flush/501 of db.* in write_back, waiting for I/O'
	kontend report --json capture >merged.json
	kontend report --json --full capture >full.json
	expect_json merged.json ".totals.count == 2 * $SITES and .merged_rows > 0"
	expect_json full.json 'has("merged_rows") | not'
	cmp <(jq '.totals, (.rows[] | del(.instances))' merged.json) \
		<(jq '.totals, (.rows[] | del(.instances))' full.json)
	expect_json merged.json '[.rows[] | select(.type == "mutex") | .instances] | unique == [1]'
}

slow_test_exports_keep_their_stacks() {
	make_churn -f -u $SITES >capture
	cmp <(kontend export -f folded capture) <(kontend export -f folded --full capture)
	cmp <(kontend export -f contention capture | grep -v '^#' | sort) \
		<(kontend export -f contention --full capture | grep -v '^#' | sort)
	page_data capture >page.json
	expect_json page.json '.names[.actors[.stall.sites[.stall.worst.site].holder][0]] == "flush/501"'
	kontend diff --json capture capture >diff.json
	expect_json diff.json '(.rows | length) == 75 and all(.rows[]; .before == .after)'
}

slow_test_a_long_timeline_is_summarised() {
	make_churn -f $SITES >capture
	kontend export capture -o long.trace.json 2>notes
	expect_match notes 'summarised.*--since.*--full'
	expect_match notes '[0-9,]+ of 160,000 waits are left out, none longer than'
	(($(stat -c %s long.trace.json) < 101 << 20))
	# shellcheck disable=SC2016 # jq's variable
	expect_json long.trace.json '[.traceEvents[] | select(.cat == "wait")] as $waits |
		($waits | length) + .otherData.summarised.waits.omitted == .otherData.totals.count and
		($waits | map(select(.dur > 100000)) | length) == 1000 and
		any(.traceEvents[]; .cat == "summary" and .name == "mm.mmap_lock")'

	expect_equal "$(kontend export capture -f chrome --full | grep -c '"cat":"wait"')" $SITES
	kontend export capture --since 80s --until 82s -o short.trace.json 2>notes
	expect_equal "$(grep -c '"cat":"wait"' short.trace.json) $(<notes)" '2000 '
}

# The session resets its dictionary on the way, and thread 7 waits throughout.
slow_test_record_outlasts_its_dictionary() {
	{
		echo node db
		seq 70000 | awk '{ print "wait", 100 + $1, $1 * 10, $1 * 10 + 5, "journal mutex", 99 + $1 }'
		echo waiter 7 0 queue mutex 8
		echo period 800000
	} | script_capture >device.kontend
	REPLAY=device.kontend kontend_replay record -d 1s --period 50ms -o capture
	kontend report --json capture >report.json
	expect_json report.json '(.nodes | length) == 1 and (.unfinished | length) == 1 and
		(.rows[] | select(.lock == "journal") | .count) == 70000 and
		(.rows[] | select(.lock == "queue") | .wait_ns) > .duration_ns * 0.9'
	expect_equal "$(kontend report --csv --by thread,holder --lock journal capture |
		awk -F '[,/]' '$1 == "t" $2 && $3 == "t" $2 - 1' | wc -l)" 70000
}

run_tests
