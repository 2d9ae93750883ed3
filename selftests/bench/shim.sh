#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# shim.sh BUILD: what the pthread shim adds to a lock, and to RocksDB's db_bench, natively.
set -euo pipefail
# shellcheck source=selftests/unprivileged.sh
. "$(dirname "$0")/../unprivileged.sh"

build=$1
ROUNDS=7
OPTIONS=(--db=db --num=20000 --compression_type=none)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# shellcheck disable=SC2119 # it needs no helpers
BUILD=$build share_programs
chmod a+rwx .

# reads_a_second SHARD-BITS [OBSERVER...]
reads_a_second() {
	"${AS_USER[@]}" "${@:2}" db_bench "${OPTIONS[@]}" --use_existing_db --benchmarks=readrandom \
		--threads=8 --duration=1 --cache_numshardbits="$1" 2>/dev/null |
		awk '$1 == "readrandom" { print $5 }'
}

"${AS_USER[@]}" db_bench "${OPTIONS[@]}" --benchmarks=fillseq,flush &>/dev/null
for bits in 6 0; do
	for _ in $(seq $ROUNDS); do
		bare=$(reads_a_second $bits)
		observed=$(reads_a_second $bits bin/kontend stat --user-locks --json --force -o stat.json --)
		jq -n "100 * (1 - $observed / $bare)"
	done >losses
	waits=$(jq .totals.count stat.json)
	((waits > 0)) || { echo "the shim recorded no wait" >&2; exit 1; }
	sort -g losses | awk -v shards=$((1 << bits)) -v waits="$waits" '{ loss[NR] = $1 } END {
		printf "db_bench, 8 readers of %d cache shards, loses %.1f%%  (%.1f%% to %.1f%%), with %d waits\n",
			shards, loss[int((NR + 1) / 2)], loss[1], loss[NR], waits }'
done
echo
LD_PRELOAD=$build/libkontend-pthread.so "$build/selftests/bench/lock_cost"
