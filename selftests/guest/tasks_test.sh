#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Who waits and who holds: processes, cgroups, pods, namespaces and application frames.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

UID_A=0a1b2c3d-1111-2222-3333-444455556666
UID_B=f0e1d2c3-7777-8888-9999-aaaabbbbcccc
POD_A=/kubepods/burstable/pod$UID_A/web
POD_B=/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod${UID_B//-/_}.slice/cri-1.scope

# duel_in CGROUP LOCK [OPTION...]: in a cgroup that exists only meanwhile.
duel_in() {
	mkdir -p "/sys/fs/cgroup$1"
	(
		echo $BASHPID >"/sys/fs/cgroup$1/cgroup.procs"
		exec contend duel "${@:2}" -n 10 -u 2000 >"$2.json"
	)
	rmdir "/sys/fs/cgroup$1"
}

visit_pods() {
	mkdir -p "/var/log/pods/shop_web-0_$UID_A" "/var/log/pods/kube-system_dns-x7_$UID_B"
	duel_in "$POD_A" mutex
	duel_in "$POD_B" rwsem:R
	duel_in /plain rt-mutex
}

export UID_A UID_B POD_A POD_B
export -f duel_in visit_pods

slow_test_holders_cgroups_and_pods() {
	kontend stat --by process,cgroup,holder --caller fixture_wait_for_lock --type mutex,rwsem,rt-mutex \
		--json -- bash -ec visit_pods >report.json
	jq -r --slurpfile report report.json '. as $duel
		| [$report[0].rows[] | select(.process == "contend/\($duel.pid)")]
		| select(all(.holder == "holder/\($duel.holder)") and (map(.count) | add) == 10)
		| map("\(.type) \(.cgroup) \(.pod) \(.holder_cgroup)") | unique[]' \
		mutex.json rwsem:R.json rt-mutex.json >found
	diff - found <<-EOT || fail "in: $(<report.json)"
		$MUTEX $POD_A shop/web-0 $POD_A
		rwsem:R $POD_B kube-system/dns-x7 $POD_B
		rt-mutex /plain null /plain
	EOT
}

slow_test_ids_in_a_pid_namespace() {
	# /proc stays the outer namespace's, where the same ids are other processes.
	unshare --pid --fork kontend stat --by process,thread,holder --lock fixture_mutex --type "$MUTEX" \
		--json -- sh -c 'contend duel mutex -n 5 -u 2000 >duel.json' >report.json
	expect_json duel.json '.pid < 10'
	expect_json report.json --slurpfile duel duel.json '$duel[0] as $duel
		| .rows[0] | [.process, .thread, .holder]
		== ["contend/\($duel.pid)", "waiter/\($duel.waiter)", "holder/\($duel.holder)"]'
}

run_shops() {
	echo >gate
	shop
	# Outside the container, another program has the same path.
	unshare --mount --pid --fork sh -ec 'mount -t tmpfs image image
		cp "$(command -v shop_plain)" image/contained
		image/contained
		sleep 0.5'
}

export -f run_shops

slow_test_user_stacks() {
	local name
	mkfifo gate
	mkdir image
	cp "$(command -v contend)" image/contained
	cp "$(command -v shop)" deleted
	./deleted gate &
	wait_until test "/proc/$!/exe" -ef deleted
	rm deleted

	DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache \
		kontend stat --user-stacks --by process,stack --type "$MUTEX" --lock fixture_array --json -- \
		bash -ec run_shops >report.json
	wait
	for name in deleted shop contained; do
		expect_json report.json --arg name "$name/" '[.rows[] | select(.process | startswith($name)).stack]
			| length > 0 and all(.[0] == "fixture_take_mutex" and
				index(["shop::Basket<int>::checkout", "customer"]) > index("do_syscall_64"))'
	done
	[ ! -e cache ] || fail "libdw asked debuginfod"
}

copy_kallsyms
run_tests
