#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The rings' memory ordering, in spin: each protocol holds, and needs every one of its barriers.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# verify NUMBER: search every run without that barrier.
verify() {
	WITHOUT=$1 ./pan -E -n -w20 >result
}

check_model() {
	local name number barriers=0

	cp "$TOP"/selftests/models/*.pml .
	spin -a "$1.pml"
	gcc -w -DSAFETY -o pan pan.c

	verify 0
	expect_match result 'errors: 0$'
	! grep -E 'too small|not completed' result || fail 'the search was cut short'
	# A model in which every run got stuck would pass too.
	verify 255
	expect_match result 'assertion violated.*progress_made'

	while read -r _ name number _; do
		verify "$number"
		grep -q 'assertion violated.*wrong' result || fail "$1 holds without $name"
		barriers=$((barriers + 1))
	done < <(grep '^#define BARRIER_' "$1.pml")
	expect_equal $barriers "$(grep -cE '(fence|load_acquire|store_release)\(' "$1.pml")"
}

slow_test_publish_and_consume() {
	check_model drop_newest
}

slow_test_overwrite() {
	check_model overwrite
}

slow_test_clock_conversion() {
	check_model clock
}

run_tests
