#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Runtimes' own locks and their idling, in Debian's builds, which are running before kontend is.
# shellcheck disable=SC2016 # jq expands these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/running_lib.sh
. "$TOP/selftests/running_lib.sh"
# shellcheck source=selftests/postgres_lib.sh
. "$TOP/selftests/postgres_lib.sh"

PROGRAMS=$BUILD/selftests/long/runtimes
PATH=$PROGRAMS:$PATH
WHOLE='all(.stack | all(. != "[truncated]"))'

# expect_waits THREAD TYPE: those threads made three waits of that type.
expect_waits() {
	expect_json report.json --arg thread "$1" --arg type "$2" "$APP_ROWS"' |
		map(select(.thread == $thread)) | (map(.count) | add) == 3 and all(.type == $type) and '"$WHOLE"
}

# expect_none_idle: no thread of that name waited, but for a moment in the C library.
expect_none_idle() {
	expect_json report.json "$APP_ROWS"' | map(select(.thread == "idle")) | all(.count > 0 and .type != "abseil-mutex")'
	expect_json report.json '.unfinished | all(.thread | startswith("idle/") | not)'
}

# mean_waiters TYPE-PATTERN
mean_waiters() {
	jq --arg type "$1" '([.rows[] | select(.type | test($type)).wait_ns] | add // 0) / .duration_ns' report.json
}

# expect_near OURS THEIRS: within a fifth.
expect_near() {
	echo "kontend has $1, and the program $2"
	jq -en "$2 > 0 and ($1 / $2 - 1 | fabs) <= 0.2" >/dev/null || fail "they differ too much"
}

# expect_victim TYPE: the victim's waits of that type add up to its own figure.
expect_victim() {
	expect_near "$(jq --arg type "$1" "$APP_ROWS"' |
		map(select(.thread == "victim" and .type == $type).wait_ns) | add // 0' report.json)" "$(<truth)"
}

# expect_quiet [OPTION...]: applications' locks have under a hundredth of a waiter.
expect_quiet() {
	kontend stat --force --json -o report.json --by thread,type,lock,stack -d 2s "$@"
	jq -r "$APP_ROWS"' | "idle: \(map(.wait_ns) | add // 0) ns"' report.json
	expect_json report.json "($APP_ROWS | map(.wait_ns) | add // 0) < .duration_ns / 100"
}

test_abseil_and_openmp() {
	start_program libraries
	measure_program
	expect_waits abseil abseil-mutex
	expect_waits openmp futex
	expect_none_idle
}

test_rust() {
	start_program rust_locks
	measure_program
	expect_waits mutex futex
	expect_waits read futex
	expect_waits write futex
	expect_json report.json "$APP_ROWS"' | map(select(.thread == "read" or .thread == "write").address) |
		unique | length == 1'
	expect_none_idle
}

test_python() {
	start_program /usr/bin/python3 "$TOP/selftests/long/runtimes/gil.py"
	measure_program
	expect_victim gil
	expect_json report.json "$APP_ROWS"' | map(select(.type == "gil")) | all(.lock == "GIL") and '"$WHOLE"
	expect_none_idle
}

test_java() {
	start_program java -Xint -Xshare:auto -XX:+UseSerialGC -cp "$PROGRAMS" Monitors
	expect_quiet -p "$program"
	expect_json report.json '[.hidden[].runtime] == ["java"]'
	# While the host stalls the command, waits that need a sample can be missed, and are counted.
	measure_program
	jq -r '"missed: \(.missed)"' report.json
	jq -e '.missed > 0' report.json >/dev/null || expect_victim java-monitor
	# By now the module has the rules.
	measure_program
	expect_victim java-monitor
}

test_go() {
	start_program go_locks
	expect_quiet
	expect_json report.json '.hidden == []'
	expect_json report.json '[.rows[] | select(.type == "file-lock")] | length > 0 and '"$WHOLE"' and
		all(.stack | join(" ") | test("syscall.Flock.* main.lockFile"))'
	expect_quiet -p "$program"
	expect_json report.json '[.hidden[].runtime] == ["go"]'
	measure_program
	expect_json report.json '[.hidden[].runtime] == ["go"]'
}

has_waiters() {
	(($(sql "$1") > 8))
}

test_postgresql() {
	local sampler
	local waiters="SELECT count(*) FROM pg_stat_activity WHERE wait_event_type IN ('Lock', 'LWLock')"

	# shellcheck disable=SC2119 # it needs no options
	make_cluster
	start_postgres -F
	sql 'CREATE TABLE hot AS SELECT 0 AS n'
	expect_quiet

	echo 'BEGIN; UPDATE hot SET n = n + 1; SELECT pg_sleep(0.05); COMMIT;' >hot.sql
	pgbench -n -c 16 -T 3600 -f hot.sql >pgbench.log 2>&1 &
	wait_until has_waiters "$waiters"
	printf '%s \\watch 0.1\n' "$waiters" | psql -XqAt >samples &
	sampler=$!
	kontend stat --force --json -o report.json --by type,lock,stack --depth 48 -d 8s
	kill "$sampler"
	expect_json report.json '.missed == 0'
	expect_near "$(mean_waiters ^postgres-)" "$(jq -s 'add / length' samples)"
	expect_json report.json '[.rows[] | select(.type == "postgres-lock")] |
		any(.lock == "transactionid") and all(.lock == "transactionid" or .lock == "tuple") and '"$WHOLE"
	stop_postgres
	rm -r "$PGHOST"
}

copy_kallsyms
run_tests
