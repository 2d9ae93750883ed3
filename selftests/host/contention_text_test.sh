#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The contention text, as pprof shows it, and how flush is asked for it.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

test_pprof_names_every_frame_with_no_kernel_image() {
	make_capture capture
	kontend export capture --format contention >text
	go tool pprof -traces text 2>stderr | tr -d '[]' | tr -s ' \n' ' ' >traces
	expect_match traces ' 550ms vm_mmap_pgoff ksys_mmap_pgoff do_syscall_64 main -'
	! grep -i 'fail' stderr || fail 'pprof looked for files'
}

test_flush_refuses_formats_that_disagree() {
	expect_error 'table, contention' kontend flush --format pdf
	expect_error 'different things' kontend flush --format contention --json
	expect_error 'leave out --by' kontend flush --format contention --by lock
}

run_tests
