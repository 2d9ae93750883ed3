#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What the command makes of stacks that were cut or led astray, and of folded rows.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

slow_test_words_that_are_not_code_are_not_kept() {
	kontend record --user-stacks --depth 32 -o capture -- false_frames
	kontend report --json --by stack --lock fixture_free_lock capture >report.json
	expect_json report.json '.rows | map(.stack[-4:]) == [["main", "landmark", "unknown", "landmark"]]'
	if grep -qa Secre capture; then
		fail "the capture holds the application's data"
	fi
}

slow_test_each_part_of_a_stack_ends_in_a_mark_if_it_was_cut() {
	kontend record --user-stacks --depth 2 -o capture -- false_frames
	kontend report --json --by stack --lock fixture_free_lock capture >report.json
	expect_json report.json '.rows | map(.stack | [.[0], length, indices("[truncated]")])
		== [["fixture_pass", 6, [2, 5]]]'
	kontend export --format folded --lock fixture_free_lock -o folded capture
	expect_match folded '(^|;)\[truncated];.*;fixture_pass'
}

slow_test_folded_rows_keep_their_names() {
	kontend stat --json --table-size 32K --by lock,caller,thread,holder --caller fixture_pass \
		-o report.json -- contend pass pages -n 256
	expect_json report.json '(.rows | map([.lock, .caller, .holder]) | unique)
		== [["page.ptl", "fixture_pass", "unknown"]]
		and ([.rows[].count] | add) == 256 and any(.rows[]; .thread == "unknown")'
}

copy_kallsyms
run_tests
