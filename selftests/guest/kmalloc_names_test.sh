#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The kernel's own locks in kmalloc caches, under work that is known to take them.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# measure_until JQ-EXPRESSION: leave the rows of the last job in "rows", once they make it true.
measure_until() {
	# shellcheck disable=SC2034 # eval reads them
	local condition=$1 pid=$!

	wait_until eval 'kontend stat -d 1 -p $pid --by lock,caller -n all --json | jq .rows >rows &&
		jq -e "$condition" rows >/dev/null'
}

slow_test_pipes_and_epoll() {
	local rows='map(select(.caller | test("^(ep_|do_epoll_ctl|(add|remove)_wait_queue)")))'

	need_btf
	churn poll &
	measure_until "$rows"' | any(.lock == "eventpoll.mtx") and any(.lock == "pipe_inode_info.rd_wait.lock")'
	expect_json rows "$rows"' | all(.lock | test("^kmalloc") | not)'
}

slow_test_list_lru() {
	# With PREEMPT_RT, taking that lock also takes threads' own.
	local rows='map(select((.caller | test("list_lru")) and .lock != "task_struct.pi_lock"))'

	need_btf
	# The root is an overlay, which keeps dentries of names that it lacks.
	cd "$(mktemp -d -p /var/tmp)"
	churn files &
	measure_until "$rows"' | length > 0'
	expect_json rows "$rows"' | all(.lock | test("^list_lru_(node|one)\\."))'
}

copy_kallsyms
run_tests
