#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Applications' locks beside the kernel's, and in a container.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/app_locks_lib.sh
. "$TOP/selftests/app_locks_lib.sh"

slow_test_one_table_with_kernel_locks() {
	kontend stat --user-locks --json -o report.json -- \
		sh -c 'std_locks_dwarf && contend duel semaphore -n 6 -u 2000'
	expect_std_locks report.json
	expect_json report.json '([.rows[] | select(.lock == "fixture_semaphore" and .type == "semaphore").count] |
			add == 6) and
		([.rows[].wait_ns] | . == (sort | reverse)) and
		([.rows[].count] | add) + .dropped.count == .totals.count'
}

# Its program and the shim are at paths that exist only there, and it has its own ids.
slow_test_attach_to_a_service_in_a_container() {
	local service holder

	mkdir root
	mkfifo input
	unshare --fork --kill-child --pid --mount-proc sh -ec 'mount -t tmpfs none root
		cp "$0/selftests/helpers/std_locks_dwarf" "$0/libkontend-pthread.so" root
		LD_PRELOAD=$PWD/root/libkontend-pthread.so exec root/std_locks_dwarf --pause' \
		"$BUILD" <input >ids.json &
	exec 3>input
	wait_until pgrep -x -P $! std_locks_dwarf >pid
	service=$(<pid)
	wait_until grep -q libkontend-pthread "/proc/$service/maps"

	kontend record -p "$service" --period 100ms -o locks.kontend &
	expect_attached $!
	holder=$(grep -lx holder "/proc/$service"/task/*/comm | cut -d/ -f5)
	kontend report --json --by process,holder --type pthread-mutex locks.kontend >report.json
	expect_equal "$(app_rows report.json process holder)" "13 std_locks_dwarf/$service holder/$holder"
	expect_json ids.json '.pid == 1'
}

copy_kallsyms
run_tests
