#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# <kontend/locks.h>: totals and the contention profile, with nobody watching.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/formats_lib.sh
. "$TOP/selftests/formats_lib.sh"

# sums FILE: the time and the count of all samples in any number of profiles.
sums() {
	awk '$3 == "@" { ns += $1; count += $2 } END { printf "%.0f %d", ns, count }' "$1"
}

test_totals_as_prometheus_text() {
	own_locks metrics >text.prom
	"$("$TOP/selftests/tools/fetch-prometheus.sh")/promtool" check metrics <text.prom
	expect_match text.prom '^kontend_user_waits_total 8$'
	expect_match text.prom '^kontend_user_wait_seconds_total 3\.000005021$'
	KONTEND_LEVEL=off own_locks metrics | cmp - text.prom
}

test_profile_nests_and_outlasts_a_failed_flush() {
	own_locks profile >profile.txt 2>second.txt
	go tool pprof -symbolize=local -top -nodefraction=0 -sample_index=contentions profile.txt >top
	expect_match top '^ +3 .* enqueue$'
	expect_match top '^ +2 .* borrow$'
	expect_equal "$(pprof_total profile.txt delay)" 2000003014
	expect_match second.txt '^discarded samples = 0$'
	expect_equal "$(sums second.txt)" "0 0"
}

test_full_profile_counts_what_it_drops() {
	own_locks overflow >profile.txt
	expect_match profile.txt '^discarded samples = 4096$'
	expect_equal "$(sums profile.txt)" "8192000 4096"
	expect_equal "$(pprof_total profile.txt contentions)" 4096
}

test_child_starts_from_nothing() {
	own_locks fork >profile.txt
	expect_equal "$(sums profile.txt)" "1000 1"
}

test_flushes_race_with_waits_under_thread_sanitizer() {
	setarch -R own_locks_tsan race >profiles.txt
	expect_equal "$(sums profiles.txt)" "8000000 8000"
}

test_disabled_needs_no_library() {
	cc -O0 -DKONTEND_DISABLE -Wall -Wextra -Werror -I"$TOP/userland/lib/include" -I"$TOP/uapi" \
		-o example "$TOP/userland/examples/own_lock.c" -pthread
	nm example >symbols
	! grep -E ' U kontend|kontend_lock_waited' symbols || fail "something is left"
	expect_equal "$(./example)" ""
}

test_example() {
	"$BUILD/examples/own_lock" >profile.txt
	expect_equal "$(head -n 1 profile.txt)" "--- contention:"
	expect_equal "$(pprof_total profile.txt contentions)" 1
}

run_tests
