#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kontend top on the running machine, under tmux.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/terminal.sh
. "$TOP/selftests/terminal.sh"

test_bare_command_watches_the_machine() {
	local holder

	unload_module
	open_terminal 120 30 kontend
	expect_screen 'on 2 CPUs.*last interval'
	press c / fixture_ Enter
	contend duel mutex -n 7 >/dev/null
	expect_screen 'all intervals.* 7 [^|]*mutex +fixture_mutex +fixture_wait_for_lock'

	press p
	expect_screen PAUSED
	mv screen frozen
	contend duel mutex -n 4 -u 300000 -m asleep >/dev/null
	shows PAUSED
	cmp screen frozen
	press p
	expect_screen ' 11 [^|]*fixture_mutex'

	contend take 0 -m asleep &
	holder=$!
	contend take 0 -m asleep &
	expect_screen "Unfinished: [^|]* waits for $MUTEX fixture_array"
	kill $holder $!
	wait || true

	kill -TERM "$(<pid)"
	expect_end 0
	[ ! -d /sys/module/kontend ] || fail "the module was left loaded"
}

copy_kallsyms
run_tests
