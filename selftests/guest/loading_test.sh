#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# How the command loads and unloads the module, and what it says when it cannot.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

loaded() {
	[ -d /sys/module/kontend ]
}

expect_unloaded() {
	! loaded || fail 'the module is still loaded'
}

# without CAPABILITIES COMMAND...
without() {
	setpriv --bounding-set "$1" "${@:2}"
}

test_last_user_unloads() {
	local first second status=0

	unload_module
	ln -s "$BUILD/kontend" link
	./link stat --json -o first -- sh -c ': >ready; exec sleep 100' &
	first=$!
	mkfifo pipe
	kontend trace >pipe 2>trace.err &
	second=$!
	exec 3<pipe
	# trace prints nothing until there is a wait, and an idle guest may have none.
	wait_until eval 'contend pass -n 1 >/dev/null; read -r -t 0 <&3'
	wait_until test -e ready

	kill -INT $first
	wait $first || status=$?
	expect_equal $status 130
	expect_json first '.duration_ns > 0'
	expect_error 'in use' kontend unload

	exec 3<&-
	contend pass -n 1 >/dev/null
	wait $second || status=$?
	expect_equal "$status $(<trace.err)" '1 '
	expect_unloaded
}

slow_test_a_busy_kernel_thread_keeps_the_module_and_nothing_else() {
	local removal

	unload_module
	insmod "$MODULES/selftests/obstacles/kontend_obstacles.ko" tireless=1
	trap 'rmmod kontend_obstacles' EXIT
	kontend stat --json -d 0.3 >output 2>&1
	# Only Tasks RCU waits for such a thread.
	if ! grep -qsx rcu_tasks_kthread /proc/[0-9]*/comm; then
		expect_json output '.duration_ns > 0'
		expect_unloaded
		return
	fi
	head -n -1 output >report
	expect_json report '.duration_ns > 0'
	tail -n 1 output >said
	expect_match said "stays loaded, with nothing hooked.* busy thread .*'kontend unload'"
	expect_nothing_hooked
	expect_error 'would wait for the busy thread.*--force' kontend unload
	expect_nothing_hooked

	rmmod kontend &
	removal=$!
	wait_until grep -q stragglers_wait /proc/$removal/stack
	expect_nothing_hooked
	trap - EXIT
	rmmod kontend_obstacles
	wait $removal
	expect_unloaded
}

test_load_keeps_it_until_unload() {
	load_module autoloaded=1
	kontend load
	contend duel rwsem:R -n 4 -u 20000 >duel.json
	kontend status --json >json
	# shellcheck disable=SC2016 # jq's
	expect_json json --slurpfile duel duel.json '.loaded and (.autoloaded | not) and
		.hook == "ftrace" and .blind == [] and .recorders == 0 and (.totals | length) == 10 and
		(.totals[0].wait_ns as $nested_ns | .totals[] | select(.type == "rwsem:R") |
			.count >= 4 and 1.01 * (.wait_ns + $nested_ns) >= $duel[0].sure_ns and
			.p99_ns > 1e7 and .p99_ns < 1.2 * .wait_ns)'
	expect_error 'already loaded' kontend load totals=0
	kontend unload
	expect_unloaded
	kontend unload
	kontend status >text
	expect_match text 'not loaded'
	expect_unloaded
}

test_parameters() {
	unload_module
	expect_error "'hooks=ftrace' is not a parameter" kontend load hooks=ftrace
	expect_error 'refuses these parameters' kontend load hook=sideways
	expect_error 'refuses these parameters' kontend load totals=0 max_waiters=1
	kontend load hook=tracepoint clock=monotonic
	kontend status >text
	expect_match text '^hook +tracepoint'
	expect_match text '^blind to +spinlocks'
	expect_match text '^clock +monotonic'
	expect_match text ' semaphore$'
}

test_privileges() {
	loaded || load_module
	expect_error 'needs CAP_PERFMON and CAP_SYSLOG.*sudo' without -sys_admin,-syslog kontend stat
	expect_error 'needs CAP_SYS_MODULE.*sudo' without -sys_module kontend unload
	unload_module
	expect_error 'needs CAP_SYS_MODULE.*sudo' without -sys_module kontend stat
	expect_error 'needs CAP_PERFMON' without -sys_admin,-perfmon kontend stat
	expect_unloaded
}

test_missing_and_mismatched_modules() {
	local release
	release=$(uname -r)
	local pattern=${release//+/.}

	unload_module
	cp "$BUILD/kontend" .
	expect_error "no module for Linux $pattern; install linux-headers" ./kontend stat
	mkdir -p module/5.0.0
	sed 's/vermagic=.\([^ ]*\) SMP/vermagic=5\1 smp/' "$MODULES/kontend.ko" >module/5.0.0/kontend.ko
	expect_error "built for Linux 5.0.0, but this is $pattern" ./kontend stat
	mv module/5.0.0 "module/$release"
	expect_error "built for Linux 5${pattern#?}, but this is $pattern" ./kontend load
	echo garbage >"module/$release/kontend.ko"
	expect_error 'as a module.*build' ./kontend load
}

test_device_that_speaks_another_language() {
	loaded || load_module
	expect_error "another ABI version.*kontend unload" unshare -m sh -c \
		'mount --bind /dev/null /dev/kontend && exec kontend status'
}

test_installed_module() {
	unload_module
	cp "$BUILD/kontend" .
	mkdir -p "root/lib/modules/$(uname -r)/extra"
	cp "$MODULES/kontend.ko" root/lib/modules/*/extra
	depmod -b root 2>/dev/null
	mkdir -p /lib/modules
	unshare -m sh -c 'mount --bind root/lib/modules /lib/modules && exec ./kontend load totals=0'
	kontend status --json >json
	expect_json json '.hook == "idle" and (has("totals") | not)'
}

test_hidden_symbols() {
	local old
	old=$(</proc/sys/kernel/kptr_restrict)

	load_module totals=0
	echo 2 >/proc/sys/kernel/kptr_restrict
	kontend stat --json --type semaphore -o json -- contend duel semaphore -n 3 >/dev/null 2>stderr ||
		true
	echo "$old" >/proc/sys/kernel/kptr_restrict
	expect_match stderr 'kallsyms hides.*kptr_restrict'
	expect_json json '.totals.count == 3 and .nodes[0].hook == "ftrace"'
}

run_tests
