#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# module.sh BUILD: the instructions that each call costs an instrumented module.
# Runs in a guest whose cycle counter counts instructions.
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

# Each of a pair's two clock reads is three instructions: rdtsc, and joining its halves.
pair_limit=$((40 + 2 * 3))

# measure FILE [PARAMETER...]: lines of "CALL INSTRUCTIONS".
measure() {
	insmod "$modules/kontend.ko" totals=0 "${@:2}"
	annotation_costs >"$1"
	rmmod kontend
}

measure idle
measure recording resident=1 resident_ring_kb=1024

echo "$unit for one call in a module, on Linux $(uname -r)"
printf '%8s %10s\n' IDLE RECORDING
paste idle recording | awk '{ printf "%8d %10d  %s\n", $2, $4, $1 }'

pair=$(awk '$1 == "pair" { print $2 }' recording)
verdict=ok
((pair > 0 && pair <= pair_limit)) || verdict=MISSED
echo "A timer pair with its two clock reads: $pair (at most $pair_limit: $verdict)"
[ $verdict = ok ]
