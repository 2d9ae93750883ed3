#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# check-all.sh BUILD "PLACE..." [NAME...]: run each place in turn, or all, with the slow cases too.
# A place that could not run has failed. With RESUME=1, one that has passed on the same source
# is not run again.
set -uo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=selftests/places.sh
. "$here/places.sh"

build=$1 places=${2:-$ALL_PLACES}
shift 2
logs=() summary=()
source_id=$(cd "$here/.." && git ls-files -zco --exclude-standard | xargs -0 cksum 2>&1 | cksum)
# A run of some of the tests, or of fewer rounds, must not pass for the whole place's.
stamp="# source $source_id, tests '$*', cases '${CASES:-}', scale '${LONG_SCALE:-}'"

tally() {
	awk -f "$here/tally.awk" "$@"
}

# run_place PLACE LOG NAME...
run_place() {
	rm -f "$2" "$build/results/log"
	SLOW=too "$here/check.sh" "$build" "$1" "${@:3}"
	{
		echo "$stamp"
		cat "$build/results/log" 2>/dev/null || printf '# place %s\nBail out! suite did not run\n' "$1"
	} >"$2"
}

for place in $places; do
	[[ " $ALL_PLACES " = *" $place "* ]] ||
		{ echo "unknown place '$place'; choose from: $ALL_PLACES" >&2; exit 1; }
done

mkdir -p "$build/results"
for place in $places; do
	log=$build/results/$place.log start=$SECONDS

	if [ -n "${RESUME:-}" ] && grep -qsxF "$stamp" "$log" && tally "$log" >/dev/null; then
		took='in an earlier run'
	else
		run_place "$place" "$log" "$@"
		took="in $((SECONDS - start)) s"
	fi
	logs+=("$log")
	summary+=("$(printf '%-15s %s %s' "$place" "$(tally "$log" | tail -n 1)" "$took")")
done

printf '%s\n' '' "${summary[@]}"
tally "${logs[@]}"
