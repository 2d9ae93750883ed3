#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Nearly all of a real workload's waiting is for locks that get a name.
# Runs alone: it compares shares of time.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

test_stress_is_named() {
	need_btf
	# Loading it would be a workload of its own, on the host's files.
	stress-ng --version >/dev/null
	kontend stat --by lock --json -- stress-ng --quiet --temp-path "$TMPDIR" --timeout 3 \
		--open 3 --dentry 3 --pipe 2 --mmap 2 --mmap-bytes 8M --sock 2 >report.json
	jq -r '.totals.wait_ns as $all
		| def share: map(.wait_ns) | 1000 * (add // 0) / $all | round / 10;
		"\(.rows | map(select(.named_by | IN("symbol", "member"))) | share)% of \(.totals.count) waits named",
		(.rows | map(select(.named_by | IN("symbol", "member") | not))[:3][] | "\([.] | share)% \(.lock)")' report.json
	expect_json report.json '.totals.count >= 50 and
		([.rows[] | select(.named_by | IN("symbol", "member")).wait_ns] | add) >= 0.9 * .totals.wait_ns'
}

run_tests
