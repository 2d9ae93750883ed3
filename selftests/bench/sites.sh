#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# sites.sh BUILD: how the readers' memory, and a timeline's size, grow with a capture's distinct sites.
set -euo pipefail
PATH=$1:$1/selftests/helpers:$PATH
sizes=(300000 3000000)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
status=0

mib() {
	echo $((($1 + 512) / 1024))
}

# row TITLE SMALL-KIB LARGE-KIB MOST-MIB
row() {
	local verdict=ok

	(($3 <= $4 * 1024)) || verdict=MISSED status=1
	printf '%-48s %9d %9d  (at most %d: %s)\n' "$1" "$(mib "$2")" "$(mib "$3")" "$4" $verdict
}

# measure KIND MOST-MIB ARGUMENT...
measure() {
	local size peaks=()

	for size in "${sizes[@]}"; do
		command time -o peak -f %M kontend "${@:3}" "$1.$size" >"output.$size" 2>/dev/null
		peaks+=("$(<peak)")
	done
	row "${*:3}, $1" "${peaks[@]}" "$2"
}

# The second kind never lets a reader forget a name, like those of earlier releases.
for size in "${sizes[@]}"; do
	make_churn -f "$size" >"recorded.$size"
	make_churn "$size" >"unforgetting.$size"
done

printf '%-48s %9d %9d\n' 'Peak memory in MiB, by sites' "${sizes[@]}"
for kind in recorded unforgetting; do
	measure $kind 200 report --json --by lock,caller
	jq -e ".totals.count == ${sizes[1]}" "output.${sizes[1]}" >/dev/null
done
measure recorded 200 report --by comm
measure recorded 200 export -f pprof
measure recorded 200 export -f html
measure recorded 250 export -f chrome
row 'The size of that timeline' "$(du -k --apparent-size "output.${sizes[0]}" | cut -f1)" \
	"$(du -k --apparent-size "output.${sizes[1]}" | cut -f1)" 101
command time -o peak -f %M kontend report --full "recorded.${sizes[0]}" >/dev/null
printf '%-48s %9d\n' 'report --full, recorded' "$(mib "$(<peak)")"
exit $status
