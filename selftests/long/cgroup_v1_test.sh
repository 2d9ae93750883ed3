#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A machine whose cpu controller is on a version 1 hierarchy, with and without version 2 beside it.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

setup() {
	mkdir /run/v1
	mount -t cgroup -o cpu none /run/v1
	mkdir /run/v1/db
}

# expect_cgroup LABEL [WRAPPER...]: that of a wait in the version 1 cgroup /db.
expect_cgroup() {
	echo $BASHPID >/run/v1/db/cgroup.procs
	"${@:2}" kontend record --counters -o capture -- contend duel mutex -n 3 >/dev/null 2>&1
	kontend report --json --by cgroup --lock fixture_mutex capture >json
	expect_json json "[.rows[].cgroup] == [\"$1\"] and
		any(.absent[]; .name == \"throttled_ns\" and (.reason | test(\"uses cgroup v1\")))"
}

test_version_1_alone() {
	expect_cgroup '(cgroup v1)' unshare --mount sh -ec 'umount /sys/fs/cgroup; exec "$@"' sh
}

test_version_2_is_mounted_and_unused() {
	expect_cgroup '(cgroup v1)'
}

test_version_2_mirrors_the_services() {
	mkdir /sys/fs/cgroup/db.service
	echo $BASHPID >/sys/fs/cgroup/db.service/cgroup.procs
	expect_cgroup /db.service
}

copy_kallsyms
run_tests
