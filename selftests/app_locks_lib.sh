# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What helpers/std_locks.cc does, for tests on the host and in guests. Source this after lib.sh.

# app_rows REPORT KEY...: the count and the keys of each row of an application's lock, sorted.
app_rows() {
	jq -r '.rows[] | select(.type | test("^(user|pthread-)")) | [.count, .[$ARGS.positional[]]] | join(" ")' \
		"$1" --args "${@:2}" | LC_ALL=C sort
}

# expect_std_locks REPORT: it has the waits of std_locks_dwarf, by lock and caller.
expect_std_locks() {
	diff -u - <(app_rows "$1" type lock named_by caller) <<-EOT
		2 pthread-mutex bank::vault+0x8 symbol bank::open_vault
		3 pthread-rwlock:W Cache::lookup caller Cache::insert
		4 pthread-mutex make_waits()::queue_mutex symbol make_waits::{lambda}::operator()
		5 pthread-rwlock:R Cache::lookup caller Cache::lookup
		7 pthread-mutex bank::ledger_mutex symbol bank::deposit
	EOT
}

# expect_attached PID: that command, which writes locks.kontend, gets all the waits of a
# "std_locks_dwarf --pause" that reads descriptor 3 and writes ids.json.
expect_attached() {
	until [ -s locks.kontend ]; do
		kill -0 "$1"
		sleep 0.2
	done
	echo >&3
	wait_until test -s ids.json
	kill -TERM "$1"
	wait "$1"
	kontend report --json locks.kontend >report.json
	expect_std_locks report.json
}
