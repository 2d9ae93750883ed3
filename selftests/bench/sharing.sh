#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# sharing.sh BUILD: which cache lines kontend.ko writes on one CPU and touches on the other,
# as the emulator sees every load and store. Only the sleeper table's slots may be among them,
# and the stack of a thread that took it along to the other CPU.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
build=$1

if [ -n "${KONTEND_IN_GUEST:-}" ]; then
	insmod "$build/module/$(uname -r)/selftests/fixture/kontend_fixture.ko"
	insmod "$build/module/$(uname -r)/kontend.ko"
	"$build/selftests/bench/both_cpus"
	awk '$2 ~ /[tT]/ && $4 { print $1, "symbol", $3, $4 }' /proc/kallsyms >/run/vm/out/symbols
	# Or the addresses are hashed.
	echo 1 >/proc/sys/kernel/kptr_restrict
	grep -E 'kontend_sleepers_alloc|kernel_clone|copy_process|dup_task_struct' /proc/vmallocinfo \
		>/run/vm/out/areas
	exit
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cc -O2 -Wall -shared -fPIC -o "$work/plugin.so" "$here/sharing/plugin.c"
"$here/../vm/run.sh" -t 600 -p "$work/plugin.so,out=$work/accesses" -o "$work" "$here/sharing.sh" "$build"

# Sorted by address, each access follows its function's symbol. All addresses have 16 digits,
# and are compared as text.
sed 's/ / taken /' "$work/accesses" | LC_ALL=C sort - "$work/symbols" | awk '
NR == FNR {
	split($1, range, /-?0x/)
	starts[NR] = "x" range[2]; ends[NR] = "x" range[3]; kinds[NR] = /kontend/ ? "slot" : "stack"
	next
}
$2 == "symbol" { name = $3; ours = $4 == "[kontend]"; next }
# The worker that refreshes the rings clock once a second is no part of a wait.
!ours || name ~ /^(refresh_clock|kontend_ring_set_clock|kontend_clock_synchronize)/ { next }
{ touched[$3, $4] = 1 }
$5 { writer[$3, $4] = name }
END {
	for (pair in writer) {
		split(pair, part, SUBSEP)
		written[part[2]]++
		if (!((part[1], 1 - part[2]) in touched) || counted[part[1]]++)
			continue
		kind = ""
		for (i in starts)
			if ("x" part[1] >= starts[i] && "x" part[1] < ends[i])
				kind = kinds[i]
		shared[kind]++
		if (!kind)
			report[++others] = part[1] " written by " writer[pair]
	}
	printf "Cache lines that the module wrote: %d on one CPU, %d on the other\n", written[0], written[1]
	printf "Those that both touched: %d of the sleeper table, %d of the stacks of threads that migrated, %d others\n",
		shared["slot"], shared["stack"], others
	for (i = 1; i <= others; i++)
		print "  " report[i]
	exit others > 0 || !shared["slot"] || written[0] < 100 || written[1] < 100
}' "$work/areas" -
