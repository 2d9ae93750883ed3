# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Measuring a program that is already running. Source this after lib.sh.

# Users have no debug files for the C library, so the test starts again where there are none.
if [ -d /usr/lib/debug/.build-id ]; then
	without_debug_files "$0"
	exit
fi

# start_program COMMAND...: run it until it prints "ready". It begins its work at a line of input,
# and prints "done" after it. Its id is left in $program.
start_program() {
	local line

	rm -f input output
	mkfifo input output
	"$@" <input >output &
	# shellcheck disable=SC2034 # for the caller
	program=$!
	exec 3>input 4<output
	read -r line <&4
	expect_equal "$line" ready
}

# measure_program: report.json gets a report of its work, and truth what it printed.
measure_program() {
	kontend stat --force --json -o report.json --by thread,type,lock,address,stack -- \
		sh -c 'echo >&3; sed "/^done$/Q" <&4 >truth'
}

# For jq: the rows of applications' locks, each with its thread's bare name.
export APP_ROWS='[.rows[] | select(.type | test("^(pthread-|futex|postgres-|gil|java-|abseil-|folly-)")) |
	.thread |= sub("/[0-9]+$"; "")]'
