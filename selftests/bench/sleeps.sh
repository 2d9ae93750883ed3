#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# sleeps.sh BUILD PERF: what each observer adds to one sleep and its wake-up, in a guest that counts
# instructions.
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

perf=$2
ways=(pipe condition epoll mutex kernel)
sleeps=5000
# Enough for the command to read its tables several times.
long_run=100000
declare -A cost

# measure NAME TITLE [OBSERVER...]: the observer runs the workload.
measure() {
	local name=$1 title=$2 way each
	shift 2
	"$@" sleep_cost $sleeps "${ways[@]}" >"$name.out" 2>errors || { cat errors; exit 1; }
	while read -r way _ each _; do
		cost[$name.$way]=$((each - ${cost[bare.$way]:-0}))
		printf '%10d' "${cost[$name.$way]}"
	done <"$name.out"
	echo "  $title"
}

# with_peers COMMAND...: each of them sleeps once it is attached, and prints its stacks on SIGINT.
# shellcheck disable=SC2317 # measure calls it
with_peers() {
	local tool pids=()

	for tool in offcputime wakeuptime; do
		"$tool" >"$tool.stacks" &
		pids+=($!)
		wait_until grep -q nanosleep /proc/$!/wchan
	done
	"$@"
	kill -INT "${pids[@]}"
	wait "${pids[@]}"
	grep -q sleep_cost offcputime.stacks && grep -q sleep_cost wakeuptime.stacks
}

load_fixture
echo "${KONTEND_ON_THIS_MACHINE:+Nanoseconds}${KONTEND_IN_GUEST:+Instructions} for one sleep and its wake-up, on Linux $(uname -r)"
printf '%10s' "${ways[@]^^}"
echo
measure bare "the workload itself; the lines below are what each adds"
measure peers "offcputime and wakeuptime" with_peers
measure perf "perf lock contention -ab" "$perf" lock contention -ab -x, --
(($(perf_sum errors 1) >= sleeps)) || { echo "perf saw too few waits"; exit 1; }

insmod "$modules/kontend.ko"
measure totals "kontend, totals only"
measure stat "kontend stat" kontend stat --json -o stat.json --
measure record "kontend record" kontend record -o capture --
# Threads' stamps are kept only while somebody sleeps on a lock.
measure stalled "kontend stat, while another process waits for a lock" kontend stat --json \
	-o stalled.json -- sh -c 'exec 3>lock && flock 3 && { flock lock true 3>&- & } && exec "$@"' sh

# An observer that missed waits would look cheap.
kontend stat --json -o long.json --type pthread-mutex -- sleep_cost $long_run mutex >long.out
read -r _ waits _ command <long.out
seen=$(jq .totals.count long.json)
((seen >= waits - 10)) || { echo "kontend stat saw only $seen of $waits waits"; exit 1; }
printf '%40d  %s\n' "$command" "the process of kontend stat itself, over $waits waits"

echo
ratio "A sleep on a pipe" "${cost[stat.pipe]}" "${cost[peers.pipe]}" 40
ratio "On a condition variable" "${cost[stat.condition]}" "${cost[peers.condition]}" 40
ratio "In epoll_wait()" "${cost[stat.epoll]}" "${cost[peers.epoll]}" 40
ratio "On a condition variable, while a lock has a waiter" "${cost[stalled.condition]}" \
	"${cost[peers.condition]}" 40
ratio "A wait for a mutex, with both stacks" "${cost[stat.mutex]}" "${cost[peers.mutex]}" 5
ratio "For a mutex of the kernel's, beside perf" "${cost[stat.kernel]}" "${cost[perf.kernel]}" 5
exit "$status"
