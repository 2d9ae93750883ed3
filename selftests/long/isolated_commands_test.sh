#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# In a guest whose CPU 1 has isolcpus= or nohz_full=, while a real-time thread keeps it for good.
# shellcheck disable=SC2119 # load_module needs no parameters
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

TRACING=/sys/kernel/tracing

setup() {
	grep -qx 1 /sys/devices/system/cpu/{isolated,nohz_full} || fail 'CPU 1 is not isolated'
	echo -1 >/proc/sys/kernel/sched_rt_runtime_us
	# Once Linux 6.1 has left softirqs to this thread, no RCU grace period ends until it has run.
	chrt -f -p 60 "$(pgrep -x ksoftirqd/1)"
}

is_running_on_cpu_1() {
	[[ $(ps -o cls=,psr=,comm= -p "$1") =~ FF\ +1\ sh ]]
}

# Sets $hog. The shell keeps to CPU 0, where the thread cannot starve it.
start_hog() {
	taskset -pc 0 $BASHPID >/dev/null
	taskset -c 1 chrt -f 50 sh -c 'while :; do :; done' &
	hog=$!
	wait_until is_running_on_cpu_1 $hog
}

stop_hog() {
	kill "$hog"
	wait "$hog" || true
}

# The interrupts that other CPUs have sent to CPU 1, and its irq_works.
interrupts() {
	awk '/^ *(CAL|RES|IWI):/ { sum += $3 } END { print sum }' /proc/interrupts
}

test_a_measurement_ends_and_leaves_the_module_idle() {
	unload_module
	# Enabling the first event waits for work on every CPU.
	echo 1 >$TRACING/events/workqueue/workqueue_queue_work/enable
	start_hog
	echo 'req_cpu == 1' >$TRACING/events/workqueue/workqueue_queue_work/filter
	: >$TRACING/trace
	kontend stat --json -o report -- contend pass -n 7 >/dev/null 2>said
	echo 0 >$TRACING/events/workqueue/workqueue_queue_work/enable
	! grep -E '^ *(kontend|rcu_tasks)' $TRACING/trace || fail 'work was sent to CPU 1'
	expect_json report '.rows[] | select(.lock == "fixture_free_lock") | .count == 7'
	expect_match said 'stays loaded, with nothing hooked.* isolated CPU 1'
	expect_nothing_hooked

	# The module that stayed works as a new one does.
	contend pass -n 1000 >/dev/null
	kontend load
	contend pass -n 100 >/dev/null
	kontend status --json >json
	expect_json json '.hook == "ftrace" and .blind == [] and
		(.totals[0].count | . >= 100 and . < 1000)'

	expect_error "busy thread sh \($hog\) on CPU 1.*--force" kontend unload
	stop_hog
	kontend unload
	[ ! -d /sys/module/kontend ]
}

waits_or_is_gone() {
	grep -qs stragglers_wait "/proc/$1/stack" || [ ! -d /sys/module/kontend ]
}

test_rmmod_waits_without_the_lock_of_ftrace() {
	local removal

	load_module
	start_hog
	rmmod kontend &
	removal=$!
	# A kernel that lets ordinary work run now and then does not hold it up.
	wait_until waits_or_is_gone $removal
	expect_nothing_hooked
	stop_hog
	wait $removal
}

# A command reads several times a second. Hooks come and go in bursts, which this outwaits.
is_quiet_for_two_seconds() {
	local before

	before=$(interrupts)
	sleep 2
	[ "$(interrupts)" = "$before" ]
}

# expect_undisturbed ARGUMENT...: a command that is measuring sends CPU 1 nothing periodic.
expect_undisturbed() {
	local command

	rm -f ready
	kontend "$@" -- sh -c ': >ready; exec sleep 100' >/dev/null 2>&1 &
	command=$!
	wait_until test -e ready
	wait_until is_quiet_for_two_seconds
	kill -INT $command
	wait $command || true
}

test_nothing_periodic_reaches_the_cpu() {
	load_module
	start_hog
	expect_undisturbed stat
	expect_undisturbed record --counters -o capture
}

allowed_cpus() {
	sed -n 's/^Cpus_allowed_list:\s*//p' /proc/"$1"/task/*/status | sort -u
}

test_our_threads_keep_off_the_cpu() {
	local command

	load_module
	taskset -c 0,1 kontend counters -C 1 --json -- sh -c 'echo $$ >child; exec sleep 100' \
		>samples 2>/dev/null &
	command=$!
	wait_until test -s child
	wait_until grep -q '"cpu","id"' samples
	expect_equal "$(allowed_cpus $command)" 0
	expect_equal "$(allowed_cpus "$(pgrep kontend_sampler)")" 0
	expect_equal "$(allowed_cpus "$(<child)")" 0-1
	kill -INT $command
	wait $command || true
	expect_json samples -s '[.[] | select(.scope == "cpu") | .id] | unique == [1]'
}

run_tests
