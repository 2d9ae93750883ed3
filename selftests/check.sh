#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# check.sh BUILD "KERNEL..." [NAME...]: run all tests, or those named, and count the results.
set -uo pipefail
here=$(dirname "$(readlink -f "$0")")

build=$1 kernels=$2
shift 2
kselftest=$("$here/tools/fetch-source.sh")/tools/testing/selftests || exit
results=$build/results

# wanted DIRECTORY PATTERN NAME...: is a test whose name matches among those asked for?
wanted() {
	local directory=$1 pattern=$2 name
	shift 2
	for name in "${@:-*}"; do
		[[ $name = '*' || $name =~ $pattern ]] &&
			compgen -G "$here/$directory/${name}_test.*" >/dev/null && return
	done
	return 1
}

# guest LABEL "RUN-OPTIONS" NAME...
guest() {
	local label=$1 options
	read -ra options <<<"$2"
	shift 2
	echo "# place $label"
	"$here/vm/run.sh" "${options[@]}" -t "${GUEST_SECONDS:-900}" -o "$results/$label" \
		env CASES="${CASES:-}" "$here/suite.sh" "$build" "$kselftest" guest "$@" 2>&1 ||
		echo "Bail out! suite failed on $label"
}

run_all() {
	local kernel

	if wanted host . "$@"; then
		echo "# place host"
		"$here/suite.sh" "$build" "$kselftest" host "$@" || echo "Bail out! suite failed on the host"
	fi
	for kernel in $kernels; do
		! wanted guest . "$@" || guest "$kernel" "-k $kernel" "$@"
		# The hypervisor flag changes nothing but how spinlocks wait.
		! wanted guest '^spinlock$' "$@" || guest "$kernel-hypervisor" "-k $kernel -H" spinlock
	done
	# Later kernels count only the CPUs that the firmware lists.
	if [[ " $kernels " = *" 6.1 "* ]] && wanted guest '^memory$' "$@"; then
		guest 6.1-many-cpus "-k 6.1 -a possible_cpus=255" memory
	fi
}

mkdir -p "$results"
run_all "$@" | tee "$results/log"
awk -f "$here/tally.awk" "$results/log"
