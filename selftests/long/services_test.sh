#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The two units as they are shipped, under systemd, which must be the guest's first process.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/serve_lib.sh
. "$TOP/selftests/serve_lib.sh"
# shellcheck source=selftests/hunt_lib.sh
. "$TOP/selftests/hunt_lib.sh"

PATH=/usr/local/bin:$PATH
UNITS=(kontend-serve kontend-flight)
METRICS=http://127.0.0.1:9747/metrics
SLICE=/system.slice
SLOWDOWN=$((3 * SLOWDOWN))

setup() {
	local unit

	install -t /usr/local/bin "$BUILD/kontend" "$BUILD/selftests/helpers/stalls"
	install -Dm644 -t "/lib/modules/$(uname -r)/extra" "$MODULES/kontend.ko"
	depmod 2>/dev/null
	mkdir -p /usr/local/lib/systemd/system
	for unit in "${UNITS[@]}"; do
		sed 's|@BINDIR@|/usr/local/bin|' "$TOP/userland/packaging/systemd/$unit.service.in" \
			>"/usr/local/lib/systemd/system/$unit.service"
	done
	systemctl daemon-reload
}

# has_metric REGEX
has_metric() {
	curl -sf -o metrics $METRICS && grep -qE "^kontend_$1" metrics
}

# The flight recorder has a second one for its counters.
all_are_recording() {
	kontend status --json | jq -e '.recorders >= 3' >/dev/null
}

# saved JQ-EXPRESSION: some capture's report makes it true. That capture is left in $capture.
saved() {
	for capture in /var/lib/kontend/trigger-*.kontend; do
		[ -e "$capture" ] || continue
		kontend report --json "$capture" >report.json
		! jq -e "$1" report.json >/dev/null || return 0
	done
	sleep 1
	false
}

was_requested() {
	kontend dump --type trigger "$(find /var/lib/kontend -name '*.kontend' | sort | tail -n 1)" | grep -q SIGUSR1
}

# A thread of one service keeps a mutex from another's, while a CPU quota stops it.
stage_a_stall() {
	systemd-run -q --unit=backup -p CPUQuota=2% sleep infinity
	systemd-run -q --unit=shop -p Type=oneshot --same-dir -E PROCS=/sys/fs/cgroup$SLICE/backup.service/cgroup.procs \
		/usr/local/bin/stalls throttled
}

start_units() {
	trap 'end_jobs; systemctl stop "${UNITS[@]}"; journalctl -q -o cat -u "kontend-*"' EXIT
	unload_module
	rm -rf /var/lib/kontend
	systemctl start "${UNITS[@]}"
	wait_until has_metric wait_seconds_total
	wait_until all_are_recording
}

test_both_explain_a_stall() {
	local capture unit

	start_units
	[ "$(ps -o uid= -p "$(systemctl show -P MainPID kontend-serve)")" -gt 0 ] || fail 'the server is root'

	stage_a_stall
	wait_until saved 'any(.explanation.locks[]; .type == "pthread-mutex")'
	COLUMNS=1000 kontend report "$capture" >text
	expect_match text ': victim/[0-9]+ lost .* in suffer'
	expect_match text "behind throttled/[0-9]+.* throttled by the CPU quota of $SLICE/backup.service"
	expect_json report.json --arg cgroup $SLICE/shop.service '.explanation.locks[] |
		select(.type == "pthread-mutex") | .waiters.cgroup == $cgroup and (.chain[0].code.stack | index("hold"))'
	expect_json report.json --arg cgroup $SLICE/backup.service \
		'any(.sampled[]; .subject == $cgroup and .name == "throttled_ns" and .increase > 1e8)'
	wait_until has_metric 'lock_waits_total\{lock="\[hidden\]",type="pthread-mutex"\} [1-9]'

	# Naming this takes the symbols, BTF and /sys/kernel/slab, from inside the server's sandbox.
	touch file
	contend duel inode -f file -n 3 -u 20000 >/dev/null
	contend duel mutex -n 3 -u 20000 >/dev/null
	wait_until has_metric 'lock_waits_total\{lock="inode.i_rwsem",type="rwsem:W"\} [1-9]'
	wait_until has_metric 'lock_waits_total\{lock="fixture_mutex",type="mutex"\} 3$'

	systemctl reload kontend-flight
	wait_until was_requested
	systemctl stop "${UNITS[@]}" backup
	for unit in "${UNITS[@]}"; do
		expect_equal "$(systemctl show -p Result -p NRestarts "$unit" | sort | xargs)" 'NRestarts=0 Result=success'
	done
	[ -d /sys/module/kontend ] || fail 'the module was unloaded'
}

work_done() {
	wc -l <served
}

# start_agent FILE: it reads that file of the catalog's, and has a fifth of a CPU.
start_agent() {
	systemd-run -q --collect --unit=agent -p CPUQuota=20% "$WORKLOADS/agent.sh" \
		"$(systemctl show -P MainPID catalog)" "$1"
}

test_the_hunt_for_an_agent_that_reads_smaps() {
	local capture alert='ALERTS{alertstate="firing",lock="mm.mmap_lock"}'
	local blame="behind agent.sh/[0-9]+.* smaps, .*throttled by the CPU quota of $SLICE/agent.service"

	begin_hunt smaps
	: >served
	systemd-run -q --unit=catalog -p StandardOutput="append:$PWD/served" /usr/bin/python3 "$WORKLOADS/catalog.py"
	wait_until is_working
	start_units
	cp "$WORKLOADS/waiting.rules" .
	start_prometheus 127.0.0.1:9747
	wait_until prometheus_answers up 1

	start_agent smaps
	wait_until prometheus_answers "$alert" 1
	show kontend stat -d 5 -n 3
	expect_match said "$blame"
	record_work before

	systemctl stop agent
	start_agent statm
	wait_until saved 'any(.explanation.locks[]; .lock == "mm.mmap_lock" and .chain[0].holders.wait_ns * 2 > .wait_ns)'
	cp "$capture" "$KEPT"
	show kontend report "$capture" -n 3
	expect_match said '^Triggered at .* python3/[0-9]+ .* mm.mmap_lock'
	expect_match said "$blame"
	record_work after
	show kontend diff before.kontend after.kontend -n 2
	expect_fall rwsem mmap_lock
	expect_gain 2
	expect_as_in_manual smaps
	wait_until prometheus_answers "absent($alert)" 1
	systemctl stop agent catalog
}

run_tests
