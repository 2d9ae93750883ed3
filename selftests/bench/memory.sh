#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# memory.sh BUILD: the kernel memory that the module and its recorders take.
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

# Its text and data, what it has in vmalloc areas, and all per-CPU memory.
cat >taken <<-'EOT'
	awk 'FILENAME ~ /modules/ && $1 == "kontend" { kb += $2 / 1024 }
		/\[kontend\].* pages=/ { sub(/.* pages=/, ""); kb += $1 * 4 }
		/^Percpu:/ { kb += $2 }
		END { printf "%d\n", kb }' /proc/modules /proc/vmallocinfo /proc/meminfo
EOT

echo "KiB of kernel memory with $(($(sed 's/.*[-,]//' /sys/devices/system/cpu/possible) + 1)) possible CPUs"
before=$(sh taken)
for _ in 1 2 3; do
	kontend load
	loaded=$(sh taken)
	echo $((loaded - before)) >>module
	echo $(($(kontend stat -o /dev/null --force -- sh taken) - loaded)) >>stat
	echo $(($(kontend record -o capture --force -- sh taken 2>/dev/null) - loaded)) >>record
	kontend unload
done
echo "  the module, with totals:  $(spread %d <module)"
echo "  and for stat:             $(spread %d <stat)"
echo "  or for record:            $(spread %d <record)"
