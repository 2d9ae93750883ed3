#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# check-all.sh BUILD "PLACE..." [NAME...]: build for each place in turn, or for all, and run its
# tests. With RESUME=1, a place that has passed is not run again. With MINUTES, a place that
# would not be done by then is left out.
set -uo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=selftests/places.sh
. "$here/places.sh"
# shellcheck source=selftests/tools/common.sh
. "$here/tools/common.sh"

build=$1 places=${2:-$(cut -d' ' -f1 <<<"$PLACES_TABLE")}
shift 2
logs=() summary=()

tally() {
	awk -f "$here/tally.awk" "$@"
}

# run_place PLACE KERNELS LOG NAME...
run_place() {
	rm -f "$3"
	if make -C "$here/.." O="$build" KERNELS="$2" selftests; then
		EVERY_TEST=1 "$here/check.sh" "$build" "$1" "${@:4}"
		cp "$build/results/log" "$3"
	else
		printf '# place %s\nBail out! suite failed to build\n' "$1" >"$3"
	fi
}

for place in $places; do
	grep -q "^$place " <<<"$PLACES_TABLE" || plan_place "$place" || exit
done

mkdir -p "$build/results"
for place in $places; do
	read -r _ kernels minutes fetching < <(grep "^$place " <<<"$PLACES_TABLE")
	[ -e "$CACHE/kernel-${kernels##*,}/release" ] || minutes=$((minutes + fetching))
	# A run of a few tests must not pass for the whole place's.
	log=$build/results/$place${1:+.some}${CASES:+.some}.log start=$SECONDS

	if [ -n "${RESUME:-}" ] && tally "$log" &>/dev/null; then
		took='in an earlier run'
	elif [ -n "${MINUTES:-}" ] && ((SECONDS / 60 + minutes > MINUTES)); then
		summary+=("$(printf '%-15s not run: it needs %d minutes, which were not left' "$place" "$minutes")")
		continue
	else
		run_place "$place" "${kernels//,/ }" "$log" "$@"
		took="in $((SECONDS - start)) s"
	fi
	logs+=("$log")
	summary+=("$(printf '%-15s %s %s' "$place" "$(tally "$log" | tail -n 1)" "$took")")
done

printf '%s\n' '' "${summary[@]}"
[ ${#logs[@]} = 0 ] || tally "${logs[@]}"
