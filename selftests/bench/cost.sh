#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# cost.sh BUILD PERF SHALLOW-LIMIT: what each observer adds to one spinlock wait, in a guest that
# counts instructions.
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

perf=$2
tracing=/sys/kernel/tracing
rounds=1000

# The lock is in a slab object and the stack is full, which is the dearest case for us. The
# file "cost" gets the means of a wait in all and with the lock held, and in all for a stack
# that perf's 8 frames reach the bottom of.
cat >workload <<-EOT
	set -e
	pass() { contend pass slab -n $rounds "\$@"; }
	{ pass -x 12; pass; } >/dev/null
	{ pass -x 12; pass -x 12 -a; pass; } |
		jq -rs '[.[0].wait_ns, .[1].held_ns, .[2].wait_ns] | map(. / $rounds | round) | @sh' >cost
EOT
waits=$((5 * rounds))

declare -A all held short

# measure NAME TITLE [OBSERVER...]: the observer runs the workload, and reports in NAME.out.
measure() {
	local name=$1 title=$2 costs
	shift 2
	"$@" bash workload >"$name.out" 2>&1 || { cat "$name.out"; exit 1; }
	read -ra costs <cost
	all[$name]=$((costs[0] - ${all[bare]:-0}))
	held[$name]=$((costs[1] - ${held[bare]:-0}))
	short[$name]=$((costs[2] - ${short[bare]:-0}))
	printf '%8d %8d %8d  %s\n' "${all[$name]}" "${held[$name]}" "${short[$name]}" "$title"
}

# An observer that missed waits would look cheap.
saw_all() {
	[ "$2" -ge $waits ] || { echo "$1 saw only $2 of $waits waits"; exit 1; }
}

load_fixture
echo "$unit for one spinlock wait of no length, on Linux $(uname -r)"
printf '%8s %8s %8s\n' 'IN ALL' HELD SHALLOW
measure bare "the slow path itself; the lines below are what each adds"

measure perf "perf lock contention -ab" "$perf" lock contention -ab -x, --
saw_all perf "$(perf_sum perf.out 1)"
measure perf_l "perf lock contention -abl" "$perf" lock contention -abl -x, --
saw_all 'perf -l' "$(perf_sum perf_l.out 1)"

echo 1 >$tracing/events/lock/enable
measure ftrace "ftrace, both lock events, no stack"
echo 0 >$tracing/events/lock/enable
saw_all ftrace "$(grep -c contention_end $tracing/trace)"

insmod "$modules/kontend.ko"
measure totals "kontend, totals only"
measure stat "kontend stat" kontend stat --json -o stat.json --
saw_all "kontend stat" "$(jq .totals.count stat.json)"
measure record "kontend record" kontend record -o capture --
saw_all "kontend record" "$(kontend dump --type wait capture | wc -l)"
for count in 1 4 8; do
	measure "many$count" "recorders with statistics: $count" with_recorders $count
done
rmmod kontend

insmod "$modules/kontend.ko" hook=kretprobe
measure kretprobe "kontend stat, hook=kretprobe" kontend stat --
rmmod kontend

insmod "$modules/kontend.ko" totals=0 resident=1 resident_ring_kb=1024
entry=$(annotation_costs | awk '$1 == "entry" { print $2 }')

echo
ratio "A wait with its stack, beside perf" "${all[stat]}" "${all[perf]}" 10
ratio "The same with a shallow stack" "${short[stat]}" "${short[perf]}" "$3"
ratio "The part with the lock held" "${held[stat]}" "${held[perf]}" 6
ratio "The reported length of such a wait" "$(jq '.totals | .wait_ns / .count | round' stat.json)" \
	$(($(perf_sum perf.out 2) / $(perf_sum perf.out 1))) 20
ratio "The totals alone, beside perf -l" "${all[totals]}" "${all[perf_l]}" 2
ratio "A ring entry, beside an ftrace event" "$entry" $((all[ftrace] / 2)) 5
ratio "A wait's ring record with 16 frames, likewise" $((all[record] - all[stat])) $((all[ftrace] / 2)) 4
exit "$status"
