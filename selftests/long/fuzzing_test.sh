#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Each fuzzer's seeds, and a minute of its mutations.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

test_no_fuzzer_finds_a_fault() {
	FUZZ_SECONDS=60 "$TOP/selftests/fuzz/run.sh" "$BUILD"
}

run_tests
