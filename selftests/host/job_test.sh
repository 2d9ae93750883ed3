#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The command after "--" outlives every failure of ours, and starts as it would without us.
# shellcheck disable=SC2016 # inner shells expand these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# A job that a failed case leaves behind ends when the case's files are removed.
NAP='[ -e errors ] || exit; sleep 0.02'
# It ends with the status $0 once kontend has said that it waits.
JOB="until grep -q 'measuring has stopped' errors; do $NAP; done; echo done >result; exit \$0"

setup() {
	printf '%s\n' 'node db' 'wait 101 1000 4000 journal mutex 201' 'period 10000' |
		script_capture >device.kontend
}

replay() {
	REPLAY=$SCRATCH/device.kontend "${WRAPPER[@]}" kontend_replay "$@"
}

# expect_outlived STATUS CAUSE ARGUMENT...
expect_outlived() {
	local status=0

	rm -f result
	replay "${@:3}" 2>errors || status=$?
	expect_equal "$status $(<result)" "$1 done"
	head -n 1 errors >first
	expect_match first "$2"
}

test_a_full_disk() {
	expect_outlived 1 'No space left' record --period 10ms -o /dev/full -- sh -c "$JOB" 0
	expect_outlived 7 'No space left' trace -o /dev/full -- sh -c "$JOB" 7
}

test_a_limit_on_file_sizes() {
	expect_outlived 1 'too large' record --period 10ms -o capture -- sh -c \
		'prlimit --pid $PPID --fsize=1000; '"$JOB" 0
}

test_a_closed_pipe_that_the_job_would_write_into() {
	mkfifo pipe
	exec 3<>pipe
	exec 4>pipe 3<&-
	expect_outlived 7 'has stopped' trace -- sh -c "trap 'echo chatter' EXIT; $JOB" 7 >&4
	expect_match errors '^chatter$'
	expect_outlived 1 'has stopped' record --period 10ms -o - -- sh -c "$JOB" 0 >&4
}

# The capture grows beyond its header only after the job has started.
test_a_crash() {
	expect_outlived 7 crashed record --period 10ms -o capture -- sh -c \
		'until [ $(wc -c <capture) -gt 32 ]; do '"$NAP"'; done; kill -SEGV $PPID; '"$JOB" 7
}

slow_test_running_out_of_memory() {
	local WRAPPER=(prlimit --data=16000000:)

	expect_outlived 7 'out of memory' record --trigger signal --before 1h --window-size 1G -o hit -- \
		bash -c 'ulimit -d unlimited; while [[ -e errors && ! -s errors ]]; do tell steps 20000 2>/dev/null; done; '"$JOB" 7
}

test_being_killed() {
	{ replay stat -- sh -c 'kill -KILL $PPID; while [ -e /proc/$PPID ]; do sleep 0.02; done
		: >result' || true; } 2>errors
	wait_until test -e result
}

test_a_signal_and_the_duration_still_end_the_job() {
	local status=0

	replay record --period 10ms -o /dev/full -- sh -c "trap 'kill \$PPID; exec sleep 100' EXIT; $JOB" 0 \
		2>errors || status=$?
	expect_equal $status 143
	expect_error 'No space left' replay record --period 10ms -d 200ms -o /dev/full -- sleep 1000
}

test_the_job_inherits_signals_as_it_would_without_us() {
	local WRAPPER show=(grep '^Sig[IB]' /proc/self/status) setting

	for setting in --default-signal --ignore-signal=INT,PIPE,XFSZ,USR1,CHLD --block-signal=TERM,CHLD,USR2; do
		WRAPPER=(env "$setting")
		expect_equal "$(replay record --trigger signal -o hit -- "${show[@]}" 2>errors)" \
			"$("${WRAPPER[@]}" "${show[@]}")"
	done
}

test_captures_keep_the_name_of_the_job_and_no_argument() {
	replay record -o plain -- true --password=secret -- secret 2>errors
	replay record -o hit --trigger signal -- sh -c 'kill -USR1 $PPID' secret 2>errors
	kontend report --info plain >text
	expect_match text '^command +kontend_replay record -o plain -- true$'
	kontend report --info hit-*.kontend >text
	expect_match text '^command .* signal -- sh$'
}

run_tests
