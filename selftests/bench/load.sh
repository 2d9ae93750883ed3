#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# load.sh BUILD: how the tools behave under real load, each figure with its spread.
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

ROUNDS=5

# Prints the highest rate, in steps of a half, at which nothing was lost.
sustained_rate() {
	local rate=20000 reached best=0

	while reached=$(kontend record --force -o capture -- paced $rate 2 2>/dev/null) &&
		kontend report --json capture | jq -e '.lost_events + .dropped.count == 0' >/dev/null; do
		best=$reached
		((reached * 10 > rate * 9)) || break
		rate=$((rate * 3 / 2))
	done
	echo "$best"
}

cache_counts() {
	kontend status --json | jq -r '.stacks | "\(.cached) \(.unwound)"'
}

frame_cache() {
	local stress=(stress-ng -q --temp-path . --open 2 --pipe 2 --mmap 2 --futex 2 --sock 2 --fork 1)

	kontend enable
	for _ in 0 $(seq $ROUNDS); do
		"${stress[@]}" -t 15
		cache_counts
	done >counts
	kontend unload --force
	awk '{ new = $1 - cached; all = new + $2 - unwound; cached = $1; unwound = $2; print 100 * new / all }' \
		counts >shares
	echo "Stacks served by the frame cache under stress-ng, in rounds of 15 s"
	printf '  from cold: %.1f%%\n' "$(sed -n 1p shares)"
	echo "  then:      $(sed 1d shares | spread %.1f%%), of $(awk 'END { print $1 + $2 }' counts) in all"
}

load_fixture
frame_cache
kontend load
echo "Waits a second from one CPU that 'record' keeps without loss"
echo "  $(for _ in 1 2 3; do sustained_rate; done | spread %.0f)"
