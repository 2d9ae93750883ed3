#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# run.sh BUILD [sight] [cost] [report]: run the benchmarks, one after another. Fails if a
# ratio to its peer is outside what Documentation/performance.rst promises.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")

build=$1
shift
[ $# -gt 0 ] || set -- sight cost report
perf=$("$here/../tools/build-perf.sh")
status=0

for name; do
	case $name in
	sight) "$here/../vm/run.sh" -k 6.12 -t 300 "$here/sight.sh" "$build" "$perf" || status=1 ;;
	cost)
		"$here/../vm/run.sh" -k 6.12 -c 1 -i -t 300 "$here/cost.sh" "$build" "$perf" || status=1
		;;
	report) "$here/report.sh" "$build" || status=1 ;;
	*)
		echo "no benchmark '$name'; choose sight, cost or report" >&2
		exit 2
		;;
	esac
	echo
done
exit $status
