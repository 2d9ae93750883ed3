#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A heap lock never has the name of an earlier one at its address.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/unprivileged.sh
. "$TOP/selftests/unprivileged.sh"
# shellcheck source=selftests/app_locks_lib.sh
. "$TOP/selftests/app_locks_lib.sh"

setup() {
	share_programs reused_locks
}

expect_names() {
	diff -u - <(app_rows report.json type lock caller) <<-EOT
		1 pthread-rwlock:R open_account audit
		1 pthread-rwlock:R open_account open_account
		1 pthread-spinlock open_account audit
		1 pthread-spinlock open_account open_account
		1 user audit audit
		1 user open_account open_account
		2 pthread-mutex open_account audit
		2 pthread-mutex open_account open_account
		2 pthread-rwlock:R open_session open_session
		2 pthread-spinlock open_session open_session
		2 user open_session open_session
		4 pthread-mutex open_session open_session
	EOT
}

test_live() {
	kontend stat --user-locks --json -o report.json --by lock,caller -- reused_locks
	expect_names
}

test_in_a_capture() {
	kontend record --user-locks -o capture -- reused_locks
	kontend report --json --by lock,caller capture >report.json
	expect_names
}

run_tests
