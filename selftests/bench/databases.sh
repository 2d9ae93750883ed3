#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# databases.sh BUILD: what pgbench and db_bench lose under each observer. They keep the guest's one
# CPU busy, so the observer's own process takes its time from them.
# shellcheck disable=SC2317 # the observers are called by their names
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"
# shellcheck source=selftests/postgres_lib.sh
. "$(dirname "$0")/../postgres_lib.sh"

SECONDS_EACH=3
# An observer has learned the workload's stacks by then.
SETTLING_SECONDS=3
# With a fair share of the CPU, an observer would still be starting while it is measured.
FAVOURED=(nice -n -20)

# The workload adds a line to the file "progress" each second, with its rate in field $field.
measure_rate() {
	local first

	# The next line is of a second that has already begun.
	first=$(($(wc -l <progress) + 2))
	sleep $((SECONDS_EACH + 1))
	tail -n +$first progress | awk -F '[ ,]+' -v field="$field" '{ sum += $field } END { print sum / NR }'
}

start_peers() {
	local tool

	observers=()
	for tool in offcputime wakeuptime; do
		"${FAVOURED[@]}" "$tool" >"$tool.stacks" &
		observers+=($!)
		wait_until grep -q nanosleep /proc/$!/wchan
	done
}

start_stat() {
	"${FAVOURED[@]}" kontend stat --json --force -o stat.json &
	observers=($!)
}

# As the two systemd units run them.
start_services() {
	mkdir -p incidents
	"${FAVOURED[@]}" kontend serve &
	observers=($!)
	"${FAVOURED[@]}" kontend record --trigger 'wait>100ms' -o incidents --counters --keep 20 &
	observers+=($!)
}

stop_workload() {
	kill $workload
	wait $workload 2>/dev/null || true
}

# compare TITLE [LIMIT]: each loss is in hundredths of a percent, beside the rates just before and
# after.
compare() {
	local observer before rate after
	local -A loss

	before=$(measure_rate)
	echo "$1: $before a second unobserved"
	for observer in peers stat services; do
		"start_$observer" 2>>errors
		sleep $SETTLING_SECONDS
		rate=$(measure_rate)
		kill -INT "${observers[@]}" || { cat errors; exit 1; }
		wait "${observers[@]}"
		kontend unload 2>/dev/null
		after=$(measure_rate)
		loss[$observer]=$(jq -n "10000 * (1 - 2 * $rate / ($before + $after)) | round")
		printf '  %-8s loses %5.2f%%  (unobserved: %s before, %s after)\n' $observer \
			"$(jq -n "${loss[$observer]} / 100")" "$before" "$after"
		before=$after
	done
	jq -r '"  stat saw \(.totals.count / .duration_ns * 1e9 | round) waits a second, most for \(.rows[0].lock)"' stat.json
	[ $# = 1 ] || ratio "  stat beside offcputime and wakeuptime" "${loss[stat]}" "${loss[peers]}" "$2"
}

# Jobs would ignore SIGINT otherwise.
set -m

# shellcheck disable=SC2119 # the default cluster will do
make_cluster
# Scans of the small tables would get slower as those fill with old versions of their rows.
start_postgres -F -c autovacuum=off -c enable_seqscan=off
pgbench -q -i -s 1 2>/dev/null
pgbench -n -c 8 -M prepared -T 3600 -P 1 2>progress >/dev/null &
workload=$!
sleep 2
field=4
compare 'pgbench, 8 clients' 3
stop_workload
stop_postgres
rm -r "$PGHOST" progress

options=(--db=db --num=20000 --compression_type=none)
db_bench "${options[@]}" --benchmarks=fillseq,flush &>db_bench.log
db_bench "${options[@]}" --use_existing_db --benchmarks=readrandom --threads=8 --duration=3600 \
	--cache_numshardbits=0 --report_interval_seconds=1 --report_file=progress &>db_bench.log &
workload=$!
sleep 2
field=2
# On one CPU these seldom sleep, so the losses are too close to the noise for a ratio.
compare 'db_bench, 8 readers of one cache shard'
stop_workload
exit "$status"
