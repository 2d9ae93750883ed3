#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# throughput.sh BUILD PERF KERNEL-ROOT: what a workload that is bound by a sleeping lock loses
# under each observer.
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

perf=$2
ROUNDS=3
MODES=(none totals stat record perf)

# Four threads fill holes in one file, each holding its i_rwsem while the disk works. Field 49
# is the writes a second. A short run and a pause come first, so that the observer has read its
# symbols; the second run is long enough for it to collect once.
cat >workload <<-'EOT'
	fill() {
		rm -f disk/file
		truncate -s 32M disk/file
		fio --name=shared --filename=disk/file --rw=write --direct=1 --size=$1 --numjobs=4 \
			--offset_increment=8M --thread --fallocate=none --group_reporting --minimal
	}
	fill 128K >/dev/null
	sleep 1.5
	fill 8M | cut -d';' -f49
EOT
WORKLOAD=(sh workload)

# In memory, and 5 us away.
add_disk() {
	[ ! -d /sys/module/null_blk ] || { echo "this needs null_blk to itself; unload it" >&2; exit 1; }
	modprobe -d "$1" ext4
	modprobe -d "$1" crc32c_generic
	modprobe -d "$1" null_blk gb=1 memory_backed=1 irqmode=2 completion_nsec=5000
	trap 'umount disk || :; rmmod null_blk; clean_up' EXIT
	mkdir disk
	mkfs.ext4 -q -b 4096 -O ^has_journal /dev/nullb0 64M
	mount /dev/nullb0 disk
}

# run_mode MODE: prints the workload's writes a second.
run_mode() {
	[[ $1 = none || $1 = perf ]] || kontend load
	case $1 in
	none | totals) "${WORKLOAD[@]}" ;;
	stat) kontend stat --json --force -o stat.json -- "${WORKLOAD[@]}" ;;
	record) kontend record --force -o capture -- "${WORKLOAD[@]}" 2>/dev/null ;;
	perf) "$perf" lock contention -ab -x, -- "${WORKLOAD[@]}" 2>perf.csv ;;
	esac
	kontend unload 2>/dev/null
}

add_disk "$3"
"${WORKLOAD[@]}" >/dev/null
for _ in $(seq $ROUNDS); do
	for mode in "${MODES[@]}"; do
		run_mode "$mode" >>"$mode.rates"
	done
done

echo "fio's 8,192 writes, bound by $(jq -r '.rows[0] | "\(.lock) (\(.type))"' stat.json)"
echo "  waits seen: $(jq .totals.count stat.json) by kontend stat, $(perf_sum perf.csv 1) by perf"
echo "  unobserved: $(spread %.0f <none.rates) writes a second"
for mode in "${MODES[@]:1}"; do
	printf '  %-7s loses %s\n' "$mode" \
		"$(paste none.rates "$mode.rates" | awk '{ print 100 * (1 - $2 / $1) }' | spread %.1f%%)"
done
