#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# flood.sh BUILD: does a plain stat keep every one of 100,000 futex waits a second? The flood
# starts from stacks that the module has never seen, and shares its one CPU with the command.
# shellcheck disable=SC2016 # the inner shell expands it
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

least_rate=100000

mkfifo input output
taskset -c 0 futex_flood 75000 <input >output &
exec 3>input 4<output
read -r <&4
kontend stat --json -n 1000 -o stat.json -- sh -c 'echo $PPID >&3; head -n 1 <&4 >truth'
kill $!

read -r waits flood_ns command_ns <truth
rate=$((waits * 1000000000 / flood_ns))
read -r seen unplaced lost < <(jq -r '[.rows[] | select(.lock | startswith("flooded"))] as $rows |
	[([$rows[].count] | add), ([$rows[] | select(.caller != "go_round").count] | add // 0),
	 .missed + .dropped.count] | @tsv' stat.json)

printf '%10d  %s\n' "$waits" "waits for mutexes, by the scheduler's count" \
	"$rate" "a second (at least $least_rate)" \
	"$seen" "in the statistics, under their locks' names" \
	"$lost" "missed or dropped" \
	"$unplaced" "without their caller, as the first stacks were being learned" \
	$((command_ns / waits)) "${KONTEND_ON_THIS_MACHINE:+nanoseconds}${KONTEND_IN_GUEST:+instructions} of the command for each"
((rate >= least_rate && seen == waits && lost == 0))
