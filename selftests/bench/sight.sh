#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# sight.sh BUILD PERF: how many of two CPUs' waits for one spinlock each tool sees.
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

rounds=2000
duel=(contend duel spinlock -n "$rounds" -u 500)
load_fixture

"$2" lock contention -ab -x, --type-filter spinlock -- "${duel[@]}" >/dev/null 2>perf.csv
kontend stat --json -o stat.json --lock fixture_spinlock -- "${duel[@]}" >/dev/null

echo "Of $rounds waits by two CPUs for one spinlock"
awk -F, '/fixture_wait_for_lock/ { sum += $1 } END { printf "%8d  perf lock contention -ab\n", sum }' perf.csv
printf '%8d  kontend stat\n' "$(jq .totals.count stat.json)"
