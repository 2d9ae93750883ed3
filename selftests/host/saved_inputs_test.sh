#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Each input that once broke a fuzzer's target, through that target with the sanitizers on.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

test_every_saved_input_is_harmless() {
	local input target

	for input in "$TOP"/selftests/data/*-fuzz; do
		target=${input##*.}
		"$BUILD/replay/${target/-/_}" -close_fd_mask=3 "$input" &>log || fail "$input: $(<log)"
		expect_match log '^Executed '
	done
}

run_tests
