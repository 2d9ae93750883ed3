#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# cost.sh BUILD PERF: the instructions that each observer adds to one spinlock wait.
# Runs in a guest whose cycle counter counts instructions.
set -euo pipefail
[ -n "${KONTEND_IN_GUEST:-}" ] || { echo "this loads modules: use make bench" >&2; exit 1; }

PATH=$1:$1/selftests/helpers:$PATH
modules=$1/module/$(uname -r)
perf=$2
tracing=/sys/kernel/tracing
rounds=1000
cd "$(mktemp -d)"

# Leaves the mean instructions of a wait in all, and with the lock held, in the file "cost".
# The lock is in a slab object and the stack is full, which is the dearest case for us.
cat >workload <<-EOT
	set -e
	pass() { contend pass slab -x 12 -n $rounds "\$@"; }
	pass >/dev/null
	{ pass; pass -a; } | jq -rs '"\(.[0].wait_ns / $rounds | round) \(.[1].held_ns / $rounds | round)"' >cost
EOT

declare -A all held

# measure NAME TITLE [OBSERVER...]: the observer runs the workload, and reports in NAME.out.
measure() {
	local name=$1 title=$2 in_all with_lock
	shift 2
	"$@" bash workload >"$name.out" 2>&1 || { cat "$name.out"; exit 1; }
	read -r in_all with_lock <cost
	all[$name]=$((in_all - ${all[bare]:-0}))
	held[$name]=$((with_lock - ${held[bare]:-0}))
	printf '%8d %8d  %s\n' "${all[$name]}" "${held[$name]}" "$title"
}

# An observer that missed waits would look cheap.
saw_all() {
	[ "$2" -ge $((3 * rounds)) ] || { echo "$1 saw only $2 of $((3 * rounds)) waits"; exit 1; }
}

status=0
# ratio TITLE OURS THEIRS LIMIT: ours may be at most 1/LIMIT of theirs.
ratio() {
	local verdict=ok
	(($2 * $4 <= $3)) || verdict=MISSED status=1
	awk -v title="$1" -v ours="$2" -v theirs="$3" -v limit="$4" -v verdict=$verdict 'BEGIN {
		printf "%-40s %5d / %5d = 1/%.1f  (at most 1/%d: %s)\n",
			title, ours, theirs, theirs / ours, limit, verdict }'
}

insmod "$modules/selftests/fixture/kontend_fixture.ko"
echo "Instructions for one spinlock wait of no length, on Linux $(uname -r)"
printf '%8s %8s\n' 'IN ALL' HELD
measure bare "the slow path itself; the lines below are what each adds"

measure perf "perf lock contention -ab" "$perf" lock contention -ab -x, --
saw_all perf "$(awk -F, '/spinlock/ { sum += $1 } END { print sum + 0 }' perf.out)"

echo 1 >$tracing/events/lock/enable
measure ftrace "ftrace, both lock events, no stack"
echo 0 >$tracing/events/lock/enable
saw_all ftrace "$(grep -c contention_end $tracing/trace)"

insmod "$modules/kontend.ko"
measure totals "kontend, totals only"
measure stat "kontend stat" kontend stat --json -o stat.json --
saw_all "kontend stat" "$(jq .totals.count stat.json)"
measure record "kontend record" kontend record -o capture --
kontend export capture --format chrome >timeline.json
saw_all "kontend record" "$(jq '[.traceEvents[] | select(.ph == "X")] | length' timeline.json)"
rmmod kontend

insmod "$modules/kontend.ko" hook=kretprobe
measure kretprobe "kontend stat, hook=kretprobe" kontend stat --
rmmod kontend

echo
ratio "A wait with its stack, beside perf" "${all[stat]}" "${all[perf]}" 6
ratio "The part with the lock held" "${held[stat]}" "${held[perf]}" 3
ratio "A ring record, beside an ftrace event" $((all[record] - all[stat])) $((all[ftrace] / 2)) 3
exit $status
