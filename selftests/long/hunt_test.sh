#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The commands of the manual's hunt, as they stand there, and its conclusions.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

test_the_hunt_finds_the_lock_and_relieves_it() {
	local line commands=0

	while read -r line; do
		echo "# $line"
		eval "$line" </dev/null 2>&1
		commands=$((commands + 1))
	done < <(sed -n 's/^    # //p' "$TOP/Documentation/hunting.rst")
	((commands >= 8)) || fail "the page has only $commands commands"

	kontend report before.kontend --json --type rwsem --by lock,thread,holder >before
	expect_json before 'all(.rows[:4][]; .lock == "inode.i_rwsem" and (.thread | startswith("fio/")))'
	expect_json before '([.rows[] | select(.holder | startswith("fio/")).wait_ns] | add) * 2 > .totals.wait_ns'
	kontend report after.kontend --json --type rwsem --lock i_rwsem >after
	# shellcheck disable=SC2016 # jq's
	expect_json after --slurpfile before before '.totals.wait_ns * 10 < $before[0].totals.wait_ns'
}

run_tests
