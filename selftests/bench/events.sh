#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# events.sh BUILD: what <kontend/trace.h> costs an application, natively, beside LTTng-UST.
# Both are shared libraries, and write to overwriting rings that nobody reads.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")

build=$1

# LTTng's sockets have fixed paths, so it gets a /run of its own. Its daemons end with the
# namespaces.
if [ "${2:-}" = --in-namespaces ]; then
	lttng=$3 work=$4
	mount -t tmpfs none /run
	mount -t tmpfs none /dev/shm
	export PATH=$lttng/bin:$PATH LTTNG_HOME=$work
	lttng-sessiond --daemonize --no-kernel --quiet \
		--consumerd64-path "$(find "$lttng" -name lttng-consumerd)"
	{
		lttng create bench --snapshot --output "$work/trace"
		lttng enable-channel --userspace --overwrite --subbuf-size 256K --num-subbuf 4 ring
		lttng enable-event --userspace --channel ring peer:entry
		lttng start
	} >"$work/lttng.log"
	"$work/loops"
	lttng snapshot record >>"$work/lttng.log"
	exit
fi

work=$(mktemp -d -p "$build")
trap 'rm -rf "$work"' EXIT
cc -O2 -D_GNU_SOURCE -I"$here/.." -I"$here/../../userland/lib/include" -I"$here/../../uapi" \
	-o "$work/loops" "$here/events/loops.c" -L"$build" -Wl,-rpath,"$build" -lkontend \
	-llttng-ust -llttng-ust-common
unshare --map-root-user --mount --net --pid --fork --kill-child \
	"$0" "$build" --in-namespaces "$("$here/../tools/fetch-lttng.sh")" "$work" >"$work/times"
[ -n "$(find "$work/trace" -name 'ring_*' -size +512k)" ] || {
	echo "LTTng recorded nothing" >&2
	exit 1
}

"$here/../vm/run.sh" -k 6.12 -c 1 -i -t 300 "$work/loops" instructions >>"$work/times"

awk '
function check(title, value, unit, limit) {
	printf "%-52s %6.2f %s  (at most %s: %s)\n", title, value, unit, limit,
		value <= limit ? "ok" : "MISSED"
	missed += value > limit
}
{ of[$1] = $2 }
NF == 4 { printf "%-10s %7.2f ns  (%.2f to %.2f)\n", $1, $2, $3, $4 }
END {
	loop = of["instructions-empty"]
	clock = of["instructions-clock"] - loop
	printf "\ninstructions: clock reading %.0f, entry %.0f, timer pair %.0f, disabled scope %.0f\n\n", clock,
		of["instructions-entry"] - loop, of["instructions-timer"] - loop,
		of["instructions-disabled"] - loop
	check(sprintf("entry beside an LTTng-UST event, 1/%.1f", of["lttng"] / of["entry"]),
		of["entry"] / of["lttng"], "x ", 0.167)
	check("disabled call site, less the loop", of["disabled"] - of["empty"], "ns", 1)
	check("entry, two threads beside one", of["entry2"] / of["entry"], "x ", 1.25)
	check("timer pair, two threads beside one", of["timer2"] / of["timer"], "x ", 1.25)
	check("timer pair, instructions beyond two clock readings",
		of["instructions-timer"] - loop - 2 * clock, "  ", 40)
	exit missed > 0
}' "$work/times"
