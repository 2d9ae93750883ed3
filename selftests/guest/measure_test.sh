#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# stat, trace and record, against the fixture. Starting one is slow in a guest, so
# many watch each run of the workload, and the tests then look at what they wrote.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

CGROUP=/sys/fs/cgroup/measured

# watch NAME ARGUMENT...: "kontend ARGUMENT... -o NAME", until run_workload is done.
watch() {
	local name=$1
	shift
	# shellcheck disable=SC2016 # the inner shell's
	${PREFIX_WORDS:-} kontend "$@" -o "$name" -- sh -c ': >"$0.ready"; read -r _ <done' "$name" \
		2>"$name.err" 3>&- &
	watchers+=($!) names+=("$name")
}

# Start the processes that -p and --tid name; they wait for run_workload.
prepare_workload() {
	watchers=() names=()
	(read -r _ <go-parent && contend duel rwsem:R -n 7 && :) >rwsem.json &
	parent=$!
	(read -r _ <go-thread && exec contend pass -n 2000) >pass.json &
	thread=$!
	taskset -p 1 $thread >/dev/null
}

run_workload() {
	local index pid

	for index in "${!names[@]}"; do
		until [ -e "${names[index]}.ready" ]; do
			kill -0 "${watchers[index]}" || fail "$(cat ./*.err)"
			sleep 0.2
		done
	done
	contend duel mutex -n 20 >mutex.json
	echo "$EPOCHREALTIME" >before
	contend duel rt-mutex -n 2 -u 150000 >/dev/null
	echo "$EPOCHREALTIME" >after
	(echo $BASHPID >$CGROUP/inner/cgroup.procs && exec contend duel semaphore -n 5) >/dev/null
	echo >go-parent
	wait $parent
	# The lossy one is kept from its ring meanwhile.
	[ -z "${lossy:-}" ] || kill -STOP "$lossy"
	echo >go-thread
	wait $thread
	[ -z "${lossy:-}" ] || kill -CONT "$lossy"
	printf '\n%.0s' "${names[@]}" >&3
	for pid in "${watchers[@]}"; do
		wait "$pid" || fail "$(cat ./*.err)"
	done
}

setup() {
	trap end_jobs EXIT
	mkdir -p $CGROUP/inner keys filters
	for directory in keys filters; do
		mkfifo $directory/{go-parent,go-thread,done}
	done

	cd keys
	exec 3<>"done"
	prepare_workload
	watch table stat
	watch address stat --json --by address,holder
	watch thread stat --json --by thread,stack,cpu --depth 2
	watch process stat --json --by process,type --sort count -n 1 --caller fixture_wait_for_lock
	watch cgroup stat --json --by cgroup --cgroup measured
	watch capture record --node alpha --period 100ms
	watch lines trace --lock fixture_mutex --stacks
	PREFIX_WORDS='unshare --fork --time --monotonic=-3' watch events trace --json
	run_workload

	cd ../filters
	exec 3<>"done"
	prepare_workload
	watch pid stat --json -p $parent
	watch tid stat --json --tid $thread
	watch cpu stat --json --by caller,cpu -C 0
	watch slow stat --json --min-wait 100ms
	watch types stat --csv --by lock --type rwsem,semaphore --lock 'fixture_*'
	watch lossy trace --json --tid $thread --ring-size 8k
	lossy=$!
	run_workload
	rmdir $CGROUP/inner $CGROUP
}

# The workload's rows, as {lock: count}.
FIXTURE='[.rows[] | select(.lock | test("^fixture_(free_lock|mutex|rwsem|semaphore|rt_mutex)$")) |
	'$NOT_INNER_SPINLOCK' | {key: .lock, value: .count}] | from_entries'

test_table() {
	expect_match ../keys/table '^[0-9.]+ m?s on 2 CPUs: .* spinning .* blocked, nothing dropped'
	expect_match ../keys/table " 20 .* $MUTEX +fixture_mutex +fixture_wait_for_lock\$"
}

# This one runs alone. Among many that are starting, one can keep its mmap_lock for long enough that
# the others rightly say so.
test_stat_has_no_complaint() {
	kontend stat -o table -- contend duel mutex -n 3 >/dev/null 2>stderr
	expect_equal "$(<stderr)" ''
	expect_match table fixture_mutex
}

# shellcheck disable=SC2016 # jq's
test_keys() {
	cd ../keys
	expect_json address --slurpfile duel mutex.json '$duel[0] as $d |
		[.rows[] | select(.address == $d.address)] |
		(map(.count) | add) == 20 and any(.holder == "holder/\($d.holder)")'
	expect_equal "$(stat -c %a address)" 600
	expect_json thread --slurpfile duel mutex.json '[.rows[] |
		select(.thread == "waiter/\($duel[0].waiter)" and .stack[0] == "fixture_wait_for_lock" and
			.type == env.MUTEX) | [.count, .cpu, .stack[2:]]] == [[20, 1, ["[truncated]"]]]'
	expect_json process --slurpfile duel mutex.json \
		'[.rows[] | [.process, .type, .count]] == [["contend/\($duel[0].pid)", env.MUTEX, 20]]'
	expect_json cgroup 'all(.rows[]; .cgroup == "/measured/inner") and
		[.rows[] | select(.type == "semaphore").count] == [5]'
}

test_filters() {
	cd ../filters
	expect_json pid "($FIXTURE) == {fixture_rwsem: 7}"
	expect_json tid "($FIXTURE) == {fixture_free_lock: 2000}"
	expect_json cpu '.cpus == 1 and all(.rows[]; .cpu == 0) and
		[.rows[] | select(.caller == "fixture_pass").count] == [2000]'
	expect_json slow "($FIXTURE).fixture_rt_mutex == 2 and all(.rows[]; .min_ns >= 1e8)"
	expect_equal "$(grep -o 'fixture_[a-z_]*' types | sort | xargs)" 'fixture_rwsem fixture_semaphore'
}

test_trace_prints_every_wait() {
	expect_equal "$(grep -c 'mutex .*fixture_mutex' ../keys/lines)" 20
	expect_match ../keys/lines '^ +fixture_ioctl'
	expect_equal "$(grep -c '"caller": *"fixture_pass"' ../keys/events)" 2000
}

# The tracer's CLOCK_MONOTONIC was three seconds behind that of the rings.
# shellcheck disable=SC2016 # jq's
test_trace_tells_the_time_in_a_time_namespace() {
	grep '"lock": *"fixture_rt_mutex"' ../keys/events | jq -c "$NOT_INNER_SPINLOCK" >events
	expect_json events -s --argjson before "$(<../keys/before)" --argjson after "$(<../keys/after)" \
		'length == 2 and all(.unix_ns / 1e9 | . > $before and . < $after)'
}

# shellcheck disable=SC2016 # jq's
test_trace_counts_its_losses() {
	expect_json ../filters/lossy -s '(map(select(.record == "loss").count) | add) as $lost |
		(map(select(.caller == "fixture_pass")) | length) as $shown |
		$lost > 0 and $shown + $lost >= 2000 and $shown + $lost < 2100'
}

# More locks than it remembers, so it starts afresh once it has printed them. It must not read the
# kernel's symbols again for that: a second copy beside the first makes its memory creep up. If it
# did, it would find another name for the last lock there.
# shellcheck disable=SC2016 # the inner shells'
slow_test_trace_forgets_old_locks() {
	cat /proc/kallsyms >symbols
	sed s/fixture_free_lock/read_again/ symbols >other_symbols
	unshare -m sh -c 'mount --bind symbols /proc/kallsyms && exec "$@"' sh \
		kontend trace --caller fixture_pass --depth 1 --ring-size 8M -o lines -- sh -c '
		pass_until() {
			for _ in $(seq 60); do
				contend pass -n 1
				[ "$(grep -c " spinlock " lines)" -lt $1 ] || return 0
				sleep 0.5
			done
			return 1
		}
		pass_until 1 && cat other_symbols >symbols && contend pass -n 31000 -l 31000 &&
			pass_until 31001 && pass_until $(($(grep -c " spinlock " lines) + 2)) &&
			contend pass -n 1' >passes
	expect_json passes -s "(map(.count) | add) == $(grep -c ' spinlock ' lines)"
	grep ' spinlock ' lines | tail -n 1 >last
	expect_match last 'fixture_free_lock.*fixture_pass'
}

test_record_then_report() {
	kontend report --json ../keys/capture >out.json
	expect_json out.json ".nodes[0].node == \"alpha\" and .lost_events == 0 and ($FIXTURE) ==
		{fixture_mutex: 20, fixture_rt_mutex: 2, fixture_semaphore: 5, fixture_rwsem: 7,
		fixture_free_lock: 2000}"
	expect_equal "$(stat -c %a ../keys/capture)" 600
	expect_match ../keys/capture.err '^kontend: wrote [0-9,]+ waits over .* to capture'
}

has_both() {
	kontend report --json "$1" >out.json 2>stderr && grep -q fixture_take_mutex out.json &&
		grep -q fixture_rwlock out.json
}

in_fixture() {
	grep -q fixture_ "/proc/$1/stack"
}

test_stuck_lock_is_reported_even_by_a_killed_recording() {
	local holder waiter recorder status=0

	contend take 0 &
	holder=$!
	wait_until in_fixture $holder
	contend take 0 -N stuck &
	waiter=$!
	wait_until in_fixture $waiter

	kontend record --no-events -o capture --period 200ms &
	recorder=$!
	kontend stat --json -o stat -- sh -c 'exit 7' || status=$?
	expect_equal $status 7
	expect_json stat "[.unfinished[] | select(.caller == \"fixture_take_mutex\") |
		[.thread, .holder]] == [[\"stuck/$waiter\", \"contend/$holder\"]]"

	kontend enable --type "$MUTEX"
	kontend flush --json >flushed
	kontend disable
	expect_json flushed "any(.unfinished[]; .thread == \"stuck/$waiter\")"

	wait_until test -s capture
	wait_until kontend report capture >/dev/null 2>&1
	contend duel rwlock:R -n 3 >/dev/null
	wait_until has_both capture
	kill -KILL $recorder
	wait $recorder 2>/dev/null || true
	has_both capture
	expect_match stderr '^kontend: .*capture'
	expect_json out.json '[.rows[] | select(.lock == "fixture_rwlock").count] == [3]'
}

test_record_into_a_pipe_for_a_duration() {
	kontend record -o - -d 300ms -- sh -c 'echo chatter; exec sleep 100' 2>stderr |
		kontend report --json - >out.json
	expect_match stderr '^chatter$'
	expect_json out.json '.duration_ns >= 3e8'
}

test_full_disk_ends_a_recording() {
	mkdir small
	expect_error 'cannot write small/capture: No space left' unshare -m sh -c \
		'mount -t tmpfs -o size=4k small small &&
		exec kontend record -o small/capture -- contend pass -n 20000'
}

test_refusals() {
	local status=0

	echo precious >file
	expect_error 'file exists.*--force' kontend record -o file -d 1
	expect_error 'does not exist' kontend record -o file --force -p 4000000
	expect_error 'absent' kontend record -o file --force -- ./absent
	expect_equal "$(<file)" precious
	expect_error 'none of the CPUs' kontend stat -C 77
	kontend stat -o new -- ./absent 2>stderr || status=$?
	expect_equal $status 127
	expect_match stderr 'cannot run ./absent'
	[ ! -e new ]
}

copy_kallsyms
run_tests
