#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# run.sh BUILD [NAME...]: run the benchmarks, one after another. Fails if a ratio to its peer is
# outside what Documentation/performance.rst promises.
#
# Those that load modules run in guests, unless LOAD_INTO_THIS_KERNEL=yes.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
BENCHES=(sight accuracy cost frame-pointers sleeps flood throughput databases start load memory sharing module sampler native events shim report sites churn)

build=$1
shift
[ $# -gt 0 ] || set -- "${BENCHES[@]}"
on_this_machine=false
[ "${LOAD_INTO_THIS_KERNEL:-}" != yes ] || on_this_machine=true

# with_modules "RUN-OPTIONS" NAME [ARGUMENT...]
with_modules() {
	local options

	read -ra options <<<"$1"
	if $on_this_machine; then
		KONTEND_ON_THIS_MACHINE=1 "$here/$2.sh" "$build" "${@:3}"
	else
		"$here/../vm/run.sh" -k 6.12 -t 1200 "${options[@]}" "$here/$2.sh" "$build" "${@:3}"
	fi
}

# The cost again, on a kernel that has to be built once. There perf's own unwinding is cheaper.
with_frame_pointers() {
	local kernel

	"$here/../tools/deps.sh" kernel && kernel=$("$here/../tools/fetch-kernel.sh" frame-pointers) &&
		"$here/../tools/build-module.sh" "$kernel/build" "$build" fixtures &&
		with_modules '-k frame-pointers -c 1 -i' cost "$("$here/../tools/build-perf.sh")" 10
}

run() {
	case $1 in
	sight | start) with_modules '' "$1" "$("$here/../tools/build-perf.sh")" ;;
	accuracy | load | churn) with_modules '' "$1" ;;
	cost) with_modules '-c 1 -i' cost "$("$here/../tools/build-perf.sh")" 12 ;;
	frame-pointers) $on_this_machine || with_frame_pointers ;;
	sleeps) with_modules '-c 1 -i' sleeps "$("$here/../tools/build-perf.sh")" ;;
	throughput)
		local root=/

		$on_this_machine || root=$("$here/../tools/fetch-kernel.sh" 6.12)
		with_modules '-c 1 -i' throughput "$("$here/../tools/build-perf.sh")" "$root"
		;;
	databases) with_modules '-c 1 -i -t 3600' databases ;;
	flood | module | sampler) with_modules '-c 1 -i' "$1" ;;
	memory)
		# Later kernels count only the CPUs that the firmware lists.
		with_modules '-k 6.1' memory &&
			{ $on_this_machine || with_modules '-k 6.1 -a possible_cpus=255' memory; }
		;;
	*) "$here/$1.sh" "$build" ;;
	esac
}

for name; do
	[[ " ${BENCHES[*]} " = *" $name "* ]] ||
		{ echo "no benchmark '$name'; choose from: ${BENCHES[*]}" >&2; exit 2; }
done
if $on_this_machine; then
	((EUID == 0)) || { echo "loading modules needs root; run this with sudo" >&2; exit 1; }
	kdir=${KDIR:-/lib/modules/$(uname -r)/build}
	"$here/../tools/build-module.sh" "$kdir" "$build" fixtures
fi

failed=()
for name; do
	run "$name" || failed+=("$name")
	echo
done
[ ${#failed[@]} = 0 ] || { echo "missed or failed: ${failed[*]}" >&2; exit 1; }
