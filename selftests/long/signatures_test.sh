#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Enforced module signatures. That cannot be undone, so this needs a guest of its own.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

ENFORCE=/sys/module/module/parameters/sig_enforce

test_a_loaded_module_works_and_an_unsigned_one_is_explained() {
	[ -e $ENFORCE ] || skip 'this kernel checks no signatures'
	start_flood
	echo 1 >$ENFORCE
	kontend stat --csv --by lock -- contend pass -n 10 >rows
	expect_match rows '^fixture_free_lock,symbol,spinlock,10,'
	unload_module
	expect_error 'rejects the signature.*mokutil' kontend load
	expect_error 'rejects the signature.*mokutil' kontend stat -d 0.1
	! grep queued_spin_lock_slowpath /sys/kernel/tracing/enabled_functions || fail 'still hooked'
}

run_tests
