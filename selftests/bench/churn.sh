#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# churn.sh BUILD: does the memory of record stay flat while processes come and go? Each one waits
# once for each of many locks, so every wait is at a new site. Memory follows the sites in one
# period, so the processes come at a pace that does not depend on the host's.
# shellcheck disable=SC2016 # the inner shell expands them
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

locks=500
declare -A peak_kib

load_fixture
kontend load
for processes in 100 1000; do
	kontend record --force -o capture -- sh -c '
		for _ in $(seq "$1"); do contend pass -l "$2" -n "$2"; sleep 0.05; done >/dev/null
		grep VmHWM /proc/$PPID/status >peak' sh $processes $locks
	read -r _ "peak_kib[$processes]" _ <peak
	echo "$processes processes: at most ${peak_kib[$processes]} KiB"
	kontend report --json capture |
		jq -e ".totals.count >= $processes * $locks and (.nodes | length) == 1" >/dev/null
done
((peak_kib[1000] * 4 <= peak_kib[100] * 5)) ||
	{ echo 'ten times the processes took over 1.25 times the memory: MISSED'; exit 1; }
