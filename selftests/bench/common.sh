# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For the benchmarks that load modules. Source it, with the build directory as $1.
set -euo pipefail
[ -n "${KONTEND_IN_GUEST:-}${KONTEND_ON_THIS_MACHINE:-}" ] ||
	{ echo "this loads modules: use make bench" >&2; exit 1; }

PATH=$1:$1/selftests/helpers:$1/selftests/bench:$PATH
modules=$1/module/$(uname -r)
scratch=$(mktemp -d)
cd "$scratch"

# Where the guest counts instructions, its clocks tick once for each.
# shellcheck disable=SC2034 # for those who source this
unit=${KONTEND_ON_THIS_MACHINE:+Cycles}
unit=${unit:-Instructions}

# Whatever happens, leave the kernel as it was found.
settings=(/proc/sys/kernel/sched_schedstats /sys/kernel/tracing/events/lock/enable)
mapfile -t saved < <(cat "${settings[@]}")
clean_up() {
	local index module

	for index in "${!settings[@]}"; do
		[[ ${saved[index]} != [01] ]] || echo "${saved[index]}" >"${settings[index]}"
	done
	for module in kontend_annotated kontend kontend_fixture; do
		[ ! -d /sys/module/$module ] || rmmod $module
	done
	rm -rf "$scratch"
}
[ ! -d /sys/module/kontend ] || { echo "run 'kontend unload' first" >&2; exit 1; }
trap clean_up EXIT

# wait_until COMMAND...: retry for up to ten minutes, since a guest that counts instructions is slow.
wait_until() {
	local deadline=$((SECONDS + 600))

	until "$@"; do
		((SECONDS < deadline)) || { echo "never happened: $*" >&2; exit 1; }
		sleep 0.2
	done
}

load_fixture() {
	insmod "$modules/selftests/fixture/kontend_fixture.ko"
}

# Lines of "CALL COST" for an instrumented module, with kontend.ko loaded.
annotation_costs() {
	local mark="kontend benchmark $$ $RANDOM"

	insmod "$modules/selftests/annotated/kontend_annotated.ko"
	echo "$mark" >/dev/kmsg
	echo cost >/proc/kontend_annotated
	dmesg -t | sed -n "/^$mark\$/,\$s/^cost //p"
	rmmod kontend_annotated
}

# The benchmark ends with this.
status=0

# ratio TITLE OURS THEIRS LIMIT: ours may be at most 1/LIMIT of theirs.
ratio() {
	local verdict=ok
	# shellcheck disable=SC2034 # for those who source this
	(($2 * $4 <= $3)) || verdict=MISSED status=1
	awk -v title="$1" -v ours="$2" -v theirs="$3" -v limit="$4" -v verdict=$verdict 'BEGIN {
		printf "%-46s %5d / %5d = 1/%-5.1f  (at most 1/%d: %s)\n",
			title, ours, theirs, theirs / ours, limit, verdict }'
}

# perf_sum FILE COLUMN
perf_sum() {
	awk -F, -v column="$2" '$1 ~ /^ *[0-9]+$/ { sum += $column } END { printf "%d\n", sum }' "$1"
}

# spread FORMAT: the median, least and greatest of the numbers on standard input.
spread() {
	sort -g | awk -v format="$1" '{ value[NR] = $1 }
		END { printf format "  (" format " to " format ")", value[int((NR + 1) / 2)], value[1], value[NR] }'
}
