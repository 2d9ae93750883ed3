#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Kernel lockdown. It only ever rises, so these run in the order of their names.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

lock_down() {
	echo "$1" >/sys/kernel/security/lockdown
}

test_1_integrity_allows_measuring() {
	start_flood
	lock_down integrity
	kontend stat --json -o report --lock fixture_free_lock -- contend pass -n 10
	expect_json report '.totals.count == 10'
}

test_2_confidentiality_refuses_the_device() {
	start_flood
	lock_down confidentiality
	expect_error 'Operation not permitted' dd if=/dev/kontend count=0
	expect_error 'lock(ed )?down' kontend stat -d 0.1
}

test_3_an_unsigned_module_is_explained() {
	unload_module
	expect_error 'sign' kontend load
}

run_tests
