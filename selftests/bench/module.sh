#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# module.sh BUILD: the instructions that each call costs an instrumented module.
# Runs in a guest whose cycle counter counts instructions.
set -euo pipefail
[ -n "${KONTEND_IN_GUEST:-}" ] || { echo "this loads modules: use make bench" >&2; exit 1; }

modules=$1/module/$(uname -r)
# Each of a pair's two clock reads is three instructions: rdtsc, and joining its halves.
pair_limit=$((40 + 2 * 3))
cd "$(mktemp -d)"

# measure FILE [PARAMETER...]: lines of "CALL INSTRUCTIONS".
measure() {
	insmod "$modules/kontend.ko" totals=0 "${@:2}"
	insmod "$modules/selftests/annotated/kontend_annotated.ko"
	dmesg -C
	echo cost >/proc/kontend_annotated
	dmesg -t | sed -n 's/^cost //p' >"$1"
	rmmod kontend_annotated kontend
}

measure idle
measure recording resident=1 resident_ring_kb=1024

echo "Instructions for one call in a module, on Linux $(uname -r)"
printf '%8s %10s\n' IDLE RECORDING
paste idle recording | awk '{ printf "%8d %10d  %s\n", $2, $4, $1 }'

pair=$(awk '$1 == "pair" { print $2 }' recording)
verdict=ok
((pair > 0 && pair <= pair_limit)) || verdict=MISSED
echo "A timer pair with its two clock reads: $pair (at most $pair_limit: $verdict)"
[ $verdict = ok ]
