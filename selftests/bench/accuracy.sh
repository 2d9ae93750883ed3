#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# accuracy.sh BUILD: reported time as a share of what the fixture measured around the same waits,
# and the share of a real workload's waiting whose lock gets a name. Both need a quiet host.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

status=0

# judge PERCENT LEAST MOST WHAT
judge() {
	local verdict=ok

	jq -en "$1 >= $2 and $1 <= $3" >/dev/null || verdict=MISSED status=1
	printf '%7.1f%%  %s (%d%% to %d%%: %s)\n' "$1" "$4" "$2" "$3" $verdict
}

load_fixture
insmod "$modules/kontend.ko"

echo "Reported time, of the fixture's own for 50 waits of 10 ms"
for type in spinlock rwlock:{R,W} mutex rwsem:{R,W} percpu-rwsem:{R,W} rt-mutex semaphore; do
	kontend stat --json --force -o stat.json --type "$type" --caller fixture_wait_for_lock -- \
		contend duel "$type" -n 50 -u 10000 >duel.json
	judge "$(jq --slurpfile duel duel.json '100 * .totals.wait_ns / $duel[0].wait_ns' stat.json)" \
		90 110 "$type"
done

# Loading it would be a workload of its own, on the host's files.
stress-ng --version >/dev/null
kontend stat --by lock --json --force -o stat.json -- stress-ng --quiet --temp-path . --timeout 3 \
	--open 3 --dentry 3 --pipe 2 --mmap 2 --mmap-bytes 8M --sock 2
echo "Of the time of $(jq .totals.count stat.json) waits under stress-ng"
jq -e '.totals.count >= 50' stat.json >/dev/null || status=1
judge "$(jq '100 * ([.rows[] | select(.named_by | IN("symbol", "member")).wait_ns] | add) /
	.totals.wait_ns' stat.json)" 90 100 'for a lock named by its symbol or member'

# With 512 CPUs online, the default is to give each this much. Nothing empties these tables.
kontend enable --table-size 400K
stress-ng --quiet --temp-path . --timeout 10 --open 8 --dentry 8 --pipe 4 --mmap 4 --mmap-bytes 8M \
	--sock 4 --fork 4
kontend disable
kontend flush --by lock --json --force -o flush.json
echo "Of the time of $(jq .totals.count flush.json) waits, in the tables of a machine with 512 CPUs"
judge "$(jq '100 * ([.rows[] | select(.named_by | IN("caller", "none") | not).wait_ns] | add) /
	.totals.wait_ns' flush.json)" 97 100 'for a lock that has a name of its own'
exit $status
