#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# start.sh BUILD PERF: how soon the tools measure, in milliseconds from their start.
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

perf=$2
ROUNDS=3

# The time until the command that it runs begins.
until_command() {
	local start

	for _ in $(seq $ROUNDS); do
		start=$(date +%s%N)
		echo $((($("$@" -- date +%s%N 2>/dev/null | sed -n 1p) - start) / 1000000))
	done | spread %.0f
}

# until_first_wait MOST: the same until a plain stat counts waits.
until_first_wait() {
	for _ in $(seq $ROUNDS); do
		first_wait "$1" kontend stat --json --force -o stat.json
		jq "$1 - ([.rows[] | select(.lock == \"fixture_free_lock\").count] | add)" stat.json
	done | spread %.0f
}

load_fixture
# The guest reads each program from the host once.
"$perf" --version >/dev/null
kontend stat -- true >/dev/null

peer=$(until_command "$perf" lock contention -ab)
loading=$(until_first_wait 2000)
echo "Start-up in milliseconds"
echo "  perf lock contention -ab, until its command:  $peer"
echo "  kontend stat, until its command:              $(until_command kontend stat)"
echo "  kontend stat, until the first wait:           $loading"
kontend load
echo "  the same with the module in place:            $(until_first_wait 2000)"
kontend unload
stress-ng -q --cpu $((4 * $(nproc))) &
echo "  loading, with four busy threads on each CPU:  $(until_first_wait 6000)"
kill $!
wait $!
ratio 'The first wait, beside the start-up of perf' "${loading%% *}" "${peer%% *}" 10
exit $status
