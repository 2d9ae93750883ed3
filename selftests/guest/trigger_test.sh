#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# record --trigger on the kernel's waits. Several watch one workload: some short waits, a pause,
# a wait that stays open until it has been saved, and more short waits.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# watch NAME OPTION...: until the workload is done.
watch() {
	mkdir "$1"
	without_debug_files kontend record --lock 'fixture_*' -o "$1" "${@:2}" -- \
		sh -c ': >"$0.ready"; read -r _ <done' "$1" 2>"$1.err" 3>&- &
	watchers+=($!)
}

saved() {
	compgen -G "$1/*.kontend" >/dev/null
}

is_holding() {
	grep -q fixture_keep "/proc/$1/stack"
}

setup() {
	local watchers=() pid holder

	trap end_jobs EXIT
	mkfifo "done"
	exec 3<>"done"
	watch wide --trigger 'wait>1s' --before 1h --after 1h
	watch narrow --trigger 'wait>1s' --before 0 --after 0 --hold-off 0 --counters
	watch never --trigger 'wait>1h' --trigger 'interval:none>1ns'
	until [[ -e wide.ready && -e narrow.ready && -e never.ready ]]; do
		[ "$(jobs -r | wc -l)" = 3 ] || fail "$(cat ./*.err)"
		sleep 0.2
	done

	contend duel semaphore -n 5 >/dev/null
	sleep $((2 * SLOWDOWN))
	contend take 1 &
	holder=$!
	wait_until is_holding $holder
	contend take 1 -u 0 -N stuck >/dev/null &
	wait_until saved narrow
	cp narrow/*.kontend while-open
	# Neither staying open nor ending makes it a second hit.
	sleep 0.6
	kill $holder
	wait $!
	contend duel rt-mutex -n 3 >/dev/null

	printf '\n\n\n' >&3
	for pid in "${watchers[@]}"; do
		wait "$pid" || fail "$(cat ./*.err)"
	done
}

test_a_wait_fires_once_while_it_is_open() {
	local files=(../narrow/*)

	expect_equal ${#files[@]} 1
	expect_match ../narrow.err "hit: stuck/[0-9]+ has been waiting .* for fixture_array"
	kontend report --json "${files[0]}" >json
	expect_json json '.unfinished == [] and any(.rows[]; .max_ns > 1.6e9)'
	kontend report --json ../while-open >json
	expect_json json --arg lock "$(array_lock 1)" '.totals.count == 0 and
		(.unfinished[0] | .lock == $lock and .elapsed_ns > 1e9) and
		any(.sampled[]; .name == "available_bytes" and .last > 0)'
}

test_a_file_has_what_came_before_and_after() {
	local files=(../wide/*)

	expect_equal ${#files[@]} 1
	kontend report --json --by lock "${files[0]}" >json
	kontend dump --json "${files[0]}" >events
	expect_json events -s --slurpfile report json --arg lock "$(array_lock 1)" '
		map(select(.record == "wait")) as $waits |
		($waits | length) == $report[0].totals.count and
		($waits | map(select(.type == "semaphore" or .type == "rt-mutex").wait_ns) | add) ==
			([$report[0].rows[] | select(.type == "semaphore" or .type == "rt-mutex").wait_ns] | add) and
		map(select(.type != "spinlock") | if .lock == $lock then "long" else .type end) ==
			[(range(5) | "semaphore"), "trigger", "long", (range(3) | "rt-mutex")]'
}

test_no_hit_leaves_no_file() {
	expect_equal "$(ls -A ../never)" ''
	expect_match ../never.err 'files saved: 0'
}

copy_kallsyms
run_tests
