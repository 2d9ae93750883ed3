#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# load.sh BUILD PERF: how the tools behave under real load, each figure with its spread.
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

perf=$2
ROUNDS=5
MODES=(none totals stat record perf)
# Four threads write to one file, under its i_rwsem. Field 49 is the writes a second.
cat >workload <<-'EOT'
	fio --name=shared --filename=file --size=16M --rw=randwrite --numjobs=4 --thread \
		--time_based --runtime=2 --group_reporting --minimal | cut -d';' -f49
EOT
WORKLOAD=(sh workload)

# run_mode MODE: prints the workload's writes a second.
run_mode() {
	[[ $1 = none || $1 = perf ]] || kontend load
	case $1 in
	none | totals) "${WORKLOAD[@]}" ;;
	stat) kontend stat --json --force -o stat.json -- "${WORKLOAD[@]}" ;;
	record) kontend record --force -o capture -- "${WORKLOAD[@]}" 2>/dev/null ;;
	perf) "$perf" lock contention -ab -x, -- "${WORKLOAD[@]}" 2>perf.csv ;;
	esac
	kontend unload 2>/dev/null
}

throughput() {
	local mode

	for _ in $(seq $ROUNDS); do
		for mode in "${MODES[@]}"; do
			run_mode "$mode" >>"$mode.rates"
		done
	done
	echo "fio, bound by $(jq -r '.rows[0] | "\(.lock) (\(.type))"' stat.json)," \
		"with $(jq '.totals.count / 2 | round' stat.json) waits a second"
	echo "  unobserved: $(spread %.0f <none.rates) writes a second"
	for mode in "${MODES[@]:1}"; do
		printf '  %-7s loses %s\n' "$mode" \
			"$(paste none.rates "$mode.rates" | awk '{ print 100 * (1 - $2 / $1) }' | spread %.1f%%)"
	done
}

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

# start_up COMMAND...: milliseconds from its start until the command that it runs begins.
start_up() {
	local start

	for _ in $(seq $ROUNDS); do
		start=$(date +%s%N)
		echo $((($("$@" -- date +%s%N 2>/dev/null | sed -n 1p) - start) / 1000000))
	done | spread %.0f
}

cache_counts() {
	kontend status --json | jq -r '.stacks | "\(.cached) \(.unwound)"'
}

frame_cache() {
	local stress=(stress-ng -q --temp-path . --open 2 --pipe 2 --mmap 2 --futex 2 --sock 2 --fork 1)

	kontend enable
	for _ in 0 $(seq $ROUNDS); do
		"${stress[@]}" -t 8
		cache_counts
	done >counts
	kontend unload --force
	awk '{ new = $1 - cached; all = new + $2 - unwound; cached = $1; unwound = $2; print 100 * new / all }' \
		counts >shares
	echo "Stacks served by the frame cache under stress-ng, in rounds of 8 s"
	printf '  from cold: %.1f%%\n' "$(sed -n 1p shares)"
	echo "  then:      $(sed 1d shares | spread %.1f%%), of $(awk 'END { print $1 + $2 }' counts) in all"
}

load_fixture
throughput
frame_cache
echo "Start-up in milliseconds"
echo "  perf lock contention -ab:       $(start_up "$perf" lock contention -ab)"
echo "  kontend stat, loading:          $(start_up kontend stat)"
kontend load
echo "  kontend stat, module in place:  $(start_up kontend stat)"
echo "Waits a second from one CPU that 'record' keeps without loss"
echo "  $(for _ in 1 2 3; do sustained_rate; done | spread %.0f)"
