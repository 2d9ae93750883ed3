#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kontend waiters, on chains and deadlocks that the fixture builds.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# asleep_in PID FUNCTION
asleep_in() {
	[[ $(<"/proc/$1/stat") = *") "[SD]* && $(<"/proc/$1/stack") = *"$2"* ]]
}

# take NAME INDEX [OPTION...]: start a thread, and wait until it holds or is blocked.
take() {
	contend take "${@:2}" -N "$1" >/dev/null &
	wait_until asleep_in $! fixture
	printf -v "$1" %s "$1/$!"
}

test_chain() {
	local head middle tail
	mkdir -p /sys/fs/cgroup/slow
	take head 0 -m asleep
	echo $! >/sys/fs/cgroup/slow/cgroup.procs
	take middle 1 -t 0
	take tail 1

	kontend waiters --json --lock fixture_array >chain.json
	expect_json chain.json --arg head "$head" --arg middle "$middle" --arg tail "$tail" \
		--arg second "$(array_lock 1)" '
		(.waiters | map([.thread, .lock, .type, .caller, .holder_state, .chain, .deadlocked])) == [
			[$middle, "fixture_array", env.MUTEX, "fixture_take_mutex", "asleep", [$head], false],
			[$tail, $second, env.MUTEX, "fixture_take_mutex", "lock-wait", [$middle, $head], false]]
		and .deadlocks == [] and .waiters[0].elapsed_ns > .waiters[1].elapsed_ns and .waiters[1].elapsed_ns > 0
		and .waiters[0].holder_cgroup == "/slow"
		and (.waiters[0].holder_stack | index(["fixture_keep", "fixture_take", "fixture_ioctl"]))'

	# The filter passes only the tail, and keeps the chain that it is behind.
	kontend waiters -p "${tail#*/}" >chain.txt
	expect_match chain.txt '^2 threads blocked on a lock$'
	expect_match chain.txt "^Behind $head \\(asleep, in /slow\\):"
	expect_match chain.txt "^  $middle .*has waited [0-9.]+ m?s for $MUTEX fixture_array in fixture_take_mutex"
	expect_match chain.txt "^    $tail has waited [0-9.]+ m?s for $MUTEX $(array_lock 1 | tr + .) in"
}

test_killable_deadlock() {
	local gate left right victim
	# Left holds 0 and queues for 1 behind right, which will then want 0.
	take gate 1 -m asleep
	take right 1 -t 0
	take left 0 -t 1
	take victim 0
	kill "${gate#*/}"
	wait "${gate#*/}" || true

	wait_until deadlock_shown
	expect_match deadlock.txt "^  $left has waited .* $(array_lock 1 | tr + .) .*, held by $right\$"
	kontend waiters --json >deadlock.json
	expect_json deadlock.json --arg left "$left" --arg right "$right" --arg victim "$victim" '
		(.deadlocks | map(sort)) == [[$left, $right]] and
		([.waiters[] | select(.deadlocked).thread] | sort) == [$left, $right] and
		(.waiters[] | select(.thread == $victim).chain) == [$left, $right, $left]'

	kill -KILL "${left#*/}" "${right#*/}" "${victim#*/}"
	wait 2>/dev/null
	timeout 20 contend take 0 -u 1 >/dev/null
}

deadlock_shown() {
	kontend waiters >deadlock.txt
	grep -q '^DEADLOCK' deadlock.txt
}

test_hang_from_before_loading() {
	local head stuck
	[ "$(uname -m)" = x86_64 ] || skip "only x86's unwinders show a sleeper's lock functions"
	unload_module
	take head 2 -m asleep
	take stuck 2
	load_module totals=1

	# The holder sleeps too, but for no lock.
	kontend waiters --json >old.json
	expect_json old.json --arg head "$head" --arg stuck "$stuck" '
		[.waiters[] | select(.thread | IN($head, $stuck)) | [.thread, .type, .caller, .elapsed_ns, .holder]]
		== [[$stuck, env.MUTEX, "fixture_take_mutex", null, if env.MUTEX == "mutex" then $head else "unknown" end]]'
}

# Loading a program sleeps too, but in none of these.
waits_for_folder() {
	asleep_in "$1" chmod_common || asleep_in "$1" iterate_dir || asleep_in "$1" chown_common
}

# Each lock has a first, a middle and a last waiter.
slow_test_locks_and_holders_from_before_loading() {
	local head middle tail stuck holder job

	[[ $(uname -m) = x86_64 ]] || skip "only x86's unwinders show a sleeper's lock functions"
	! is_rt || skip "an rt-mutex's queue is not searched"
	trap 'end_jobs; load_module' EXIT
	unload_module
	take head 2 -m asleep
	mkdir folder
	contend keep -f folder &
	holder=$!
	wait_until asleep_in $holder fixture_keep
	take middle 3 -t 2
	take stuck 2
	take stuck 2
	take tail 3
	for job in 'chmod 700 folder' 'ls folder' 'chown 1 folder'; do
		$job &
		wait_until waits_for_folder $!
	done
	load_module totals=0

	kontend waiters --json -p $$ >old.json
	expect_json old.json --arg head "$head" --arg holder "contend/$holder" --arg lock "$(array_lock 2)" '
		[.waiters[] | select(.holder_stack | index("fixture_keep")) | [.type, .lock, .holder]] | sort |
		.[:3] == [range(3) | ["mutex", $lock, $head]] and
		(.[3:] | map([.[0], .[2]]) == [("rwsem:R", "rwsem:W", "rwsem:W") | [., $holder]])'
	expect_json old.json --arg head "$head" --arg middle "$middle" --arg tail "$tail" '
		[.waiters[] | select(.thread == $tail) | [.holder_state, .chain]] == [["lock-wait", [$middle, $head]]]
		and ([.waiters[] | select(.object | test("folder"))] | length == 3)'
	[ ! -e "$BTF" ] || expect_json old.json '[.waiters[] | select(.lock == "inode.i_rwsem")] | length == 3'
	kontend stat --json -d 100ms --by lock,holder --lock "$(array_lock 2)" >stat.json
	expect_json stat.json --arg head "$head" '[.rows[] | [.holder, .wait_ns]] == [[$head, 3 * .duration_ns]]'
}

copy_kallsyms
run_tests
