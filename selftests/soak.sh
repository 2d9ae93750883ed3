#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# soak.sh BUILD: five recorders watch stress-ng in a guest for SOAK_SECONDS (1800). Their memory
# must stay flat and their accounts balance. BUILD/results/soak keeps the samples and outputs.
#
#   trace      every wait of the machine, through drop-newest rings
#   kernels    the same for the kernel's locks alone
#   trigger    every wait through overwriting rings, saved around a signal now and then
#   resident   statistics and rings of the kernel's locks with no process, flushed all along
#   record     statistics, events and counters of one family of processes
#
# shellcheck disable=SC2016 # jq's and awk's variables
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
build=$(readlink -f "$1")
seconds=${SOAK_SECONDS:-1800}

if [ -z "${KONTEND_IN_GUEST:-}" ]; then
	rm -rf "$build/results/soak"
	# Nothing here is timed, so it can share the host, and be slow to notice a stall.
	exec "$here/vm/run.sh" -s -H -a rcupdate.rcu_cpu_stall_timeout=120 -t $((seconds + 900)) \
		-o "$build/results/soak" env SOAK_SECONDS="$seconds" "$here/soak.sh" "$build"
fi

PASSES=500
SAMPLE_SECONDS=10
# In less time than this, buffers and dictionaries have not yet reached their sizes.
SETTLED_SECONDS=900
# A recorder of applications' locks also gets sleeps that the command then finds idle, and leaves out.
KERNEL_TYPES=spinlock,rwlock,mutex,rwsem,percpu-rwsem,rt-mutex,semaphore
KERNEL_TYPES+=,socket,folio,bit-lock,journal,fd-table,vma
PATH=$build:$build/selftests/helpers:$PATH
declare -A pids
failures=0

# check TEXT COMMAND...
check() {
	if "${@:2}" >/dev/null; then
		echo "ok: $1"
	else
		echo "FAILED: $1"
		failures=$((failures + 1))
	fi
}

# Each line on its standard input asks for PASSES known waits.
pulse() {
	while read -r _; do
		contend pass -n $PASSES
	done >pulses
}

# A gap is a CPU's sequence number that is in no event and no loss. A repeat is in more than one.
count_trace() {
	awk 'function field(name) {
		match($0, "\"" name "\":[0-9]+")
		return substr($0, RSTART + length(name) + 3, RLENGTH - length(name) - 3) + 0
	}
	/^\{"record":"loss"/ { next_seq[field("cpu")] += field("count"); lost += field("count") }
	/^\{"record":"wait"/ {
		gaps += field("seq") > next_seq[field("cpu")]
		repeats += field("seq") < next_seq[field("cpu")]
		next_seq[field("cpu")] = field("seq") + 1
		known += /"fixture_free_lock"/
		waits++
	}
	END {
		printf "{\"waits\":%d,\"lost\":%d,\"gaps\":%d,\"repeats\":%d,\"known\":%d}\n",
			waits, lost, gaps, repeats, known
	}'
}

# start NAME ARGUMENT...: return once it records.
start() {
	local before
	before=$(recorders)

	kontend "${@:2}" 2>"$1.log" 3>&- &
	pids[$1]=$!
	while (($(recorders) == before)); do
		kill -0 $! || { cat "$1.log" >&2 && exit 1; }
		sleep 0.5
	done
}

recorders() {
	kontend status --json | jq .recorders
}

# Lines of a name and its KiB.
sample_memory() {
	local name

	awk '/\[kontend\]/ { bytes += $2 } END { print "module", bytes / 1024 }' /proc/vmallocinfo
	awk '/^(SUnreclaim|Percpu):/ { kb += $2 } END { print "kernel", kb }' /proc/meminfo
	for name in "${!pids[@]}"; do
		awk -v name="$name" '/^RssAnon:/ { print name, $2 }' "/proc/${pids[$name]}/status"
	done
}

# show_progress SECONDS-LEFT
show_progress() {
	echo "$1 s to go; KiB: $(tail -n 6 memory | paste -sd' ');" \
		"stacks: $(kontend status --json | jq -r '.stacks | "\(.cached) cached, \(.unwound) unwound"')"
}

# peak NAME THIRD: some forget and start afresh, so it is their peaks that must be level.
peak() {
	awk -v name="$1" -v third="$2" '$1 == name { kb[count++] = $2 }
	END {
		for (i = int(count * (third - 1) / 3); i < count * third / 3; i++)
			if (kb[i] > most)
				most = kb[i]
		print int(most)
	}' memory
}

check_memory() {
	local name middle last

	for name in module kernel "${!pids[@]}"; do
		middle=$(peak "$name" 2) last=$(peak "$name" 3)
		if ((seconds < SETTLED_SECONDS)); then
			echo "too short to judge: $name took $middle KiB, then $last KiB"
		else
			check "$name took $middle KiB in the second third, and $last KiB in the last" \
				test $((last <= middle + middle / 10 + 1024)) = 1
		fi
	done
}

check_accounts() {
	local known=$(($(wc -l <pulses) * PASSES)) file saved=0
	local holds=(jq -e --argjson known "$known")
	local complete='.repeats == 0 and .known <= $known and .known + .lost >= $known'
	local prelude='def known: [.[].rows[] | select(.lock == "fixture_free_lock").count] | add;
		def adds_up: all(.[]; ([.rows[].count] | add) + .dropped.count == .totals.count);'

	check "$known known waits were made" test $known -gt 0
	check "a trace of the kernel's locks has every sequence number: $(<kernels.json)" "${holds[@]}" \
		".gaps == 0 and $complete" kernels.json
	check "a trace of all locks has each known wait once: $(<trace.json)" "${holds[@]}" \
		"$complete" trace.json

	resident_accounts >accounts.json
	check "the resident rings hold or overwrote all that was flushed: $(<accounts.json)" \
		"${holds[@]}" -s --slurpfile rings accounts.json '$rings[0] as $ring |
		$ring.written == $ring.overwritten + $ring.unread and
		$ring.written == ([.[].totals.count] | add)' flushes.json
	check 'the flushes add up, and have the known waits' "${holds[@]}" -s "$prelude"'
		adds_up and known <= $known and known + ([.[].dropped.count] | add) >= $known' flushes.json

	kontend report --json --by lock record.kontend >record.json
	check 'the capture has exactly the known waits' "${holds[@]}" -s \
		"$prelude"'adds_up and known == $known' record.json
	check 'its events and losses are as many as its rows count' "${holds[@]}" \
		--argjson events "$(kontend dump --json --type wait record.kontend | wc -l)" \
		'$events + .lost_events == .totals.count' record.json

	for file in hit*.kontend; do
		kontend report --json "$file" >hit.json
		check "$file adds up" "${holds[@]}" -s "$prelude"'adds_up' hit.json
		saved=$((saved + 1))
	done
	check "the trigger kept only its newest files" test $((saved <= 3)) = 1
}

# The guest would otherwise wait for these after an error.
trap 'jobs -p | xargs -r kill' EXIT

modules=$build/module/$(uname -r)
insmod "$modules/selftests/fixture/kontend_fixture.ko"
kontend load
cd /run/vm/out
mkfifo "$TMPDIR"/{beats,trace,kernels}
pulse <"$TMPDIR/beats" &
pulse_pid=$!
exec 3>"$TMPDIR/beats"
for name in trace kernels; do
	count_trace <"$TMPDIR/$name" >$name.json 3>&- &
done

kontend enable --type "$KERNEL_TYPES" --by lock,caller --ring-size 256K
start trace trace --json -o "$TMPDIR/trace" --force
start kernels trace --type "$KERNEL_TYPES" --json -o "$TMPDIR/kernels" --force
start trigger record --trigger signal --before 2s --after 1s --keep 3 --window-size 8M -o hit.kontend
start record record --counters --sample-period 500ms -p $pulse_pid -o record.kontend
# The sampler of counters is soon a sixth.
check 'five recorders are enabled' test "$(recorders)" -ge 5

(cd "$TMPDIR" && exec nice stress-ng -q -t "$seconds" --open 1 --pipe 1 --mmap 1 --sock 1 \
	--futex 1 --fork 1 --pthread 1 --pthread-max 16 --dentry 1) 3>&- &
stress_pid=$!
for ((end = SECONDS + seconds, round = 1; SECONDS < end; round++)); do
	echo >&3
	# A dictionary grows until it starts afresh. These new sites make it do so in each third.
	for _ in {1..4}; do
		contend pass -l 500 -n 500 >/dev/null 3>&-
	done
	sleep $SAMPLE_SECONDS
	kontend flush --json --by lock >>flushes.json
	sample_memory >>memory
	((round % 6 != 1)) || kill -USR1 "${pids[trigger]}"
	((round % 30)) || show_progress $((end - SECONDS))
done
check 'stress-ng ran to its end' wait $stress_pid

exec 3>&-
wait $pulse_pid
for name in "${!pids[@]}"; do
	kill -TERM "${pids[$name]}"
	check "$name ended well" wait "${pids[$name]}"
done
wait
kontend disable
kontend flush --json --by lock >>flushes.json

check_accounts
check_memory
check 'the module unloads' kontend unload
echo "$failures checks failed"
[ $failures = 0 ]
