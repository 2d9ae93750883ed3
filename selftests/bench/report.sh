#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# report.sh BUILD: how fast kontend report reads events, beside perf lock contention -i,
# and how its memory grows. Both tools record one workload in a guest and read it here.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")

build=$1
PATH=$build:$build/selftests/helpers:$PATH
threads=8 rounds=25000
waits=$((threads * rounds))

record_in_guest() {
	local perf=$1 workload

	# shellcheck disable=SC2016 # the workload's shell expands $i
	workload=$(printf 'for i in $(seq %d); do contend pass -N worker$i -x $i -l 25 -n %d; done >/dev/null' \
		$threads $rounds)
	cd "$(mktemp -d)"
	insmod "$build/module/$(uname -r)/selftests/fixture/kontend_fixture.ko"
	"$perf" lock record -q -a -o idle.data -- true
	"$perf" lock record -q -a -m 128M -o perf.data -- bash -c "$workload"
	insmod "$build/module/$(uname -r)/kontend.ko"
	kontend record --ring-size 128M -o capture -- bash -c "$workload"
	cat /proc/kallsyms >kallsyms
	cp idle.data perf.data capture kallsyms /run/vm/out
}

if [ -n "${KONTEND_IN_GUEST:-}" ]; then
	record_in_guest "$2"
	exit
fi

# cpu_us RUNS COMMAND...: its user and system time, as the best of five means of RUNS.
cpu_us() {
	local runs=$1 run TIMEFORMAT='%3U %3S'
	shift
	for _ in 1 2 3 4 5; do
		time for ((run = 0; run < runs; run++)); do "$@" >/dev/null 2>&1; done
	done 2>&1 | awk -v runs="$runs" '{ printf "%d\n", ($1 + $2) * 1e6 / runs }' | sort -n | sed -n 1p
}

# Without a minimum wait or a time range, report would use the rows and skip the events.
report=(kontend report --min-wait 1ns)

# The number of waits in a capture, all of which must be there as events.
count_events() {
	"${report[@]}" --json "$1" | jq -e 'select(.lost_events == 0) | .totals.count'
}

status=0
# check TITLE NUMERATOR DENOMINATOR UNIT least|most LIMIT
check() {
	awk -v title="$1" -v a="$2" -v b="$3" -v unit="$4" -v side="$5" -v limit="$6" 'BEGIN {
		ok = side == "least" ? a / b >= limit : a / b <= limit
		printf "%-44s %6.2f %s  (at %s %s: %s)\n", title, a / b, unit, side, limit, ok ? "ok" : "MISSED"
		exit !ok }' || status=1
}

perf=$("$here/../tools/build-perf.sh")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$here/../vm/run.sh" -k 6.12 -t 240 -o "$work" "$here/report.sh" "$build" "$perf"
cd "$work"

contention=("$perf" lock contention -f --kallsyms kallsyms "-x," -i)
ours=$(count_events capture)
theirs=$("${contention[@]}" perf.data 2>&1 | awk -F, '/^[0-9]/ { sum += $1 } END { print sum + 0 }')
if ((ours < waits || theirs < waits * 95 / 100)); then
	echo "of $waits waits, kontend recorded $ours and perf $theirs" >&2
	exit 1
fi
our_us=$(cpu_us 20 "${report[@]}" capture)
# perf is not charged for starting up and reading its symbols; kontend is.
their_us=$(($(cpu_us 1 "${contention[@]}" perf.data) - $(cpu_us 1 "${contention[@]}" idle.data)))

declare -A bulk_us peak_kib
for millions in 1 10; do
	make_capture -e "${millions}000000" -p "${millions}0" "$millions"
	[ "$(count_events "$millions")" = "${millions}000000" ]
	bulk_us[$millions]=$(cpu_us 1 "${report[@]}" "$millions")
	peak_kib[$millions]=$(command time -f %M "${report[@]}" "$millions" 2>&1 >/dev/null)
done

echo "Reading waits on one core of:$(sed -n '/^model name/ { s/.*://p; q }' /proc/cpuinfo)"
row='%10s %10s %10s %10s  %s\n'
# shellcheck disable=SC2059 # one format for every line
{
	printf "$row" WAITS 'CPU US' 'FILE KIB' 'PEAK KIB' ''
	printf "$row" "$theirs" "$their_us" "$(du -k --apparent-size perf.data | cut -f1)" - "perf lock contention -i"
	printf "$row" "$ours" "$our_us" "$(du -k --apparent-size capture | cut -f1)" - "kontend report, the same workload"
	for millions in 1 10; do
		printf "$row" "${millions}000000" "${bulk_us[$millions]}" "$(du -k --apparent-size "$millions" | cut -f1)" \
			"${peak_kib[$millions]}" "kontend report, random waits in 2,000 rows"
	done
}
echo
check "Events a second, recorded" "$ours" "$our_us" million least 5
check "Events a second, random" 10000000 "${bulk_us[10]}" million least 5
# perf stores a wait as two events, its beginning and its end.
check "Beside perf, counting two events a wait for it" $((ours * their_us)) $((2 * theirs * our_us)) times least 5
check "Memory at 10 million events, beside 1 million" "${peak_kib[10]}" "${peak_kib[1]}" times most 1.25
exit $status
