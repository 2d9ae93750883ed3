#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The counters' options that are refused before any device or recording is touched.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# Should one be accepted after all, it must not be able to load the module.
refused() {
	local user=()

	((EUID)) || user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	expect_error "$1" "${user[@]}" /proc/self/fd/3 "${@:2}" 3<"$BUILD/kontend"
}

test_periods() {
	refused 'from 1ms to 1h' counters --fast-period 999us
	refused 'from 1ms to 1h' counters --sample-period 2h
	refused 'expensive-period' counters --expensive-period 50
	refused 'from 10ms to 1h' counters --period 1ms
}

test_thread_lists() {
	local list

	for list in 0 -1 1,,2 '1,' x 1x 99999999999; do
		refused 'not a list of thread ids' counters --watch "$list"
	done
	refused 'at most 256' counters --watch "$(seq -s, 257)"
	refused 'neither on nor off' watch --high-frequency yes
}

test_combinations() {
	refused 'needs --counters' record -o /dev/null --watch 1
	refused 'shape the table' counters --json -n 3
	refused 'measures nothing' counters --list -d 1
}

run_tests
