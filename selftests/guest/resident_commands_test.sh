#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# enable, disable and flush.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# The waits in contention texts.
count_waits() {
	awk '$3 == "@" { sum += $2 } /^discarded/ { sum += $4 } END { print sum + 0 }' "$@"
}

has_more_lines() {
	(($(wc -l <"$1") > $2))
}

test_enables_nest_and_keep_their_statistics() {
	local options=(--type semaphore --depth 4)

	unload_module
	expect_error "not loaded.*kontend enable" kontend flush
	expect_error "not loaded" kontend disable
	[ ! -d /sys/module/kontend ]

	kontend enable "${options[@]}"
	kontend enable "${options[@]}"
	expect_error 'enabled with other options' kontend enable
	kontend status >text
	expect_match text '^resident +enabled 2 times'
	expect_match text '^  options +--depth 4 .*--type semaphore$'
	kontend disable
	contend duel semaphore -n 6 >/dev/null
	expect_error "is enabled; run 'kontend disable'" kontend unload
	kontend disable
	expect_error 'not enabled' kontend disable
	contend duel semaphore -n 2 >/dev/null

	# Not even a module that a command loaded goes while it holds statistics.
	echo 1 >/sys/module/kontend/parameters/autoloaded
	expect_error 'holds statistics taken with other options' kontend enable
	expect_error "holds statistics; run 'kontend flush'" kontend unload
	expect_error 'cannot write' kontend flush -o no/such/directory
	kontend flush --keep >table
	expect_match table ' 6 .* semaphore +fixture_semaphore +fixture_wait_for_lock$'
	expect_error 'here they are instead' kontend flush --format contention -o /dev/full
	expect_match stderr '^--- contention:$'
	expect_match stderr '^[0-9]+ 6 @( 0x[0-9a-f]+){4} 0x2$'
	expect_match stderr '^1-2 .* \[\[truncated\]\]$'
	expect_match stderr ' \[fixture_wait_for_lock\]$'
	[ ! -d /sys/module/kontend ]
}

test_flush_loses_nothing_under_load() {
	local load

	load_module totals=1
	expect_error 'has not been enabled' kontend flush
	kontend enable --type percpu-rwsem:R --by caller
	while [ ! -e stop ]; do
		contend duel percpu-rwsem:R -n 50 -u 200
	done >duels &
	load=$!
	wait_until test -s duels
	kontend flush --format contention >first
	# The run after the one now under way lies wholly between the flushes.
	wait_until has_more_lines duels $(($(wc -l <duels) + 1))
	kontend flush -o second.contention
	touch stop
	wait $load
	kontend disable
	kontend flush --json >last
	(($(count_waits first) > 0 && $(count_waits second.contention) > 0))
	expect_json last ".totals.count + $(count_waits first second.contention) == 50 * $(wc -l <duels)"
	kontend status --json >json
	expect_json json "(.resident.unflushed | not) and
		(.totals[] | select(.type == \"percpu-rwsem:R\").count) == 50 * $(wc -l <duels)"
}

test_parameters_count_as_one_enable() {
	unload_module
	kontend load resident=1 resident_min_wait_ns=5000
	kontend enable --min-wait 5us
	kontend status --json >json
	expect_json json '.resident | .enables == 2 and .min_wait_ns == 5000'
	kontend unload --force
	[ ! -d /sys/module/kontend ]
}

copy_kallsyms
run_tests
