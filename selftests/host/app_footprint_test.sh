#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What the shim and the library together add to a process: 16 MiB, and 32 KiB a thread.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/unprivileged.sh
. "$TOP/selftests/unprivileged.sh"

SHIM=libkontend-pthread.so

setup() {
	share_programs crowd crowd_plain
}

# size_of FILE FIELD: in KiB.
size_of() {
	awk -v field="$2:" '$1 == field { print $2 }' "$1"
}

# expect_within FIELD KIB: from the file "plain" to the file "measured", it grew by at most that.
expect_within() {
	local added=$(($(size_of measured "$1") - $(size_of plain "$1")))

	echo "$1 grew by $added KiB"
	((added <= $2)) || fail "$1 grew by more than $2 KiB"
}

# bound THREADS: in KiB.
bound() {
	echo $((16 * 1024 + 32 * $1))
}

# with_shim COMMAND...
with_shim() {
	LD_PRELOAD=$SCRATCH/lib/$SHIM "$@"
}

# measure ARGUMENT...: run the crowd under stat, which reads nothing until it has ended.
measure() {
	kontend stat --user-locks --json -o report.json --force -- \
		sh -c 'kill -STOP $PPID; crowd "$@"; kill -CONT $PPID' - "$@" >measured 2>errors
}

test_many_threads_and_then_a_busy_one() {
	crowd_plain 300 40 1 busy >plain
	measure 300 40 1 busy
	expect_within VmPeak "$(bound 300)"
	expect_within VmHWM "$(bound 300)"
	expect_json report.json '.totals.count == 300 * 40 * 4 + 1000 and
		([.rows[].count] | add) + .dropped.count == .totals.count and
		(.rows[] | select(.lock == "busy_lock").count) > 500 and
		(.timers | length == 40 and all(.[]; .count == 300))'
}

test_one_busy_thread_loses_nothing() {
	measure 1 800 1
	expect_json report.json '.totals.count == 3200 and .dropped.count == 0'
}

slow_test_threads_that_fill_every_ring() {
	crowd_plain 8 5000 1 >plain
	with_shim crowd 8 5000 1 >measured
	expect_within VmPeak "$(bound 8)"
}

slow_test_threads_that_come_and_go() {
	crowd_plain 20 1 600 >plain
	with_shim crowd 20 1 600 >measured
	expect_within VmPeak "$(bound 20)"
}

test_locked_memory() {
	local word

	((!EUID)) || skip "locking this much needs root"
	for word in lock-early lock-late; do
		crowd_plain 500 1 1 $word >plain
		with_shim crowd 500 1 1 $word >measured
		expect_within VmRSS "$(bound 500)"
	done
}

test_a_limit_on_locked_memory_is_left_to_the_program() {
	local word

	ulimit -l 4096
	for word in lock-future lock-early; do
		(as_user crowd_plain 20 100 1 $word) >plain
		(with_shim as_user crowd 20 100 1 $word) >measured
		expect_within VmLck 1024
	done
	(with_shim as_user crowd 1 1 1 lock-late) >measured
}

test_a_limit_on_address_space() {
	local kib

	crowd_plain 100 40 1 >plain
	kib=$(($(size_of plain VmPeak) + $(bound 100)))
	kontend stat --user-locks --json -o report.json -- \
		prlimit --as=$((kib * 1024)) crowd 100 40 1 >measured
	expect_json report.json '.totals.count == 100 * 40 * 4'
}

test_core_dump() {
	local plain measured

	[ "$(</proc/sys/kernel/core_pattern)" = core ] || skip "core dumps go elsewhere"
	ulimit -c 200000
	crowd_plain 100 1 1 core >plain || true
	plain=$(stat -c %s core*)
	rm core*
	with_shim crowd 100 1 1 core >measured || true
	measured=$(stat -c %s core*)
	echo "it grew by $(((measured - plain) / 1024)) KiB"
	(((measured - plain) / 1024 <= $(bound 100)))
}

test_a_stack_that_is_nearly_full() {
	crowd_plain 2 3 1 deep >plain
	measure 2 3 1 deep
	expect_match measured VmSize
	expect_json report.json '.totals.count == 24 and .dropped.count == 24'
	measure 2 3 1 deeper
	expect_match measured VmSize
	expect_json report.json '.blind | index("application")'
}

test_thread_local_storage_is_small() {
	local file

	for file in libkontend.so $SHIM; do
		(($(readelf -lW "$BUILD/$file" | awk '$1 == "TLS" { print $6 }') <= 64)) || fail "$file"
	done
}

run_tests
