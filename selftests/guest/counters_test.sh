#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kontend counters, watch and record --counters, and the counters that userland reads.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

SERIES='def series(scope; id; name): map(select(.scope == scope and .id == id and .name == name) | .value);'

start_restless() {
	mkfifo ready
	restless >ready &
	target=$!
	read -r waker dma_buf malloc_used malloc_mapped <ready
}

# finish PID: as Ctrl-C would.
finish() {
	kill -TERM "$1"
	wait "$1"
}

test_json_lines_mappings_and_malloc() {
	local sampler size

	start_restless
	kontend counters --json -p "$target" --expensive-period 50ms >lines 2>notes &
	sampler=$!
	wait_until grep -q 'malloc_mapped_bytes","value":[1-9]' lines
	kill -USR1 "$target"
	wait_until grep -q 'mapped_device_bytes","value":[1-9]' lines
	finish "$sampler"
	size=$(awk '/^VmSize/ { print $2 }' "/proc/$target/status")
	expect_match notes 'no io_wait_ns, io_waits: schedstats are off'
	expect_json lines -s --argjson pid "$target" --argjson waker "$waker" --argjson size "$size" \
		--argjson dma_buf "$dma_buf" --argjson used "$malloc_used" \
		--argjson mapped "$malloc_mapped" --argjson page "$(getconf PAGESIZE)" "$SERIES"'
		def of($name): series("process"; $pid; $name);
		def growth(kind): of("mapped_\(kind)_bytes") | last - first;
		(map(keys_unsorted) | unique) == [["time_ns", "scope", "id", "name", "value"]]
		and all(.value | type == "number")
		and (map(.scope) | unique) == ["cgroup", "cpu", "process", "system", "thread"]
		and (map(select(.scope == "process") | .id) | unique) == [$pid]
		and all(.name != "io_wait_ns" and .name != "frequency_hz")
		and (group_by([.scope, .id, .name]) | all(map(.time_ns) | . == unique))
		and series("thread"; $waker; "priority") == [20, 20]
		and [growth("anonymous", "file", "shared") / 1048576] == [3, 5, 18]
		and growth("device") == $page
		and (of("mapped_dma_buf_bytes") | last) == $dma_buf
		and ([of("mapped_\("anonymous", "file", "shared", "device", "dma_buf")_bytes") | last]
			| add) == $size * 1024
		and (of("malloc_mapped_bytes") | last) == $mapped
		and (of("malloc_used_bytes") | last - $used | fabs < 65536)'
}

test_watch_changes_a_running_recording() {
	local recorder

	start_restless
	expect_error 'nothing samples counters' kontend watch
	kontend record --counters --sample-period 1h -p "$target" -o capture 2>notes &
	recorder=$!
	wait_until kontend watch &>/dev/null
	kontend watch --add "$waker,$$" --high-frequency on --json >state
	expect_json state "[.recording, .high_frequency, .fast_period_ns, .watched]
		== [$recorder, true, 7000000, [$target, $waker, $$]]"
	expect_error 'always watched' kontend watch --remove "$target"
	expect_equal "$(stat -c %a /run/kontend/counters)" 700
	kontend watch --recording "$recorder" --remove $$ --high-frequency off >state
	expect_match state 'high frequency is off'
	expect_match state "^Watched: $target $waker\$"
	finish "$recorder"
	expect_equal "$(echo /run/kontend/counters/*-"$recorder")" "/run/kontend/counters/*-$recorder"

	kontend export --format chrome capture -o timeline
	expect_json timeline --arg waker "$waker" '[.traceEvents[]
		| select(.ph == "C" and (.name | test("\\bvoluntary_switches") and contains($waker)))]
		| length > 10'
	kontend report --json capture >summary
	expect_json summary --argjson waker "$waker" '.sampled
		| any(.scope == "thread" and .id == $waker and .subject == "a) (b\n\"c/\($waker)")'
}

test_table_with_an_awkward_name() {
	start_restless
	kontend counters -p "$target" --watch "$waker" --fast-period 2ms --period 300ms -d 0.7 >table
	expect_match table '^At [0-9.]+ m?s, with what was counted in the last'
	expect_match table 'USER +SYSTEM +RUNQUEUE +MINFLT .* THREAD$'
	expect_match table " [SR] +20 +[01]  a\\) \\(b\\\\x0a\"c/$waker\$"
	expect_match table "MiB .* restless/$target\$"
	expect_match table 'FREE +AVAILABLE'
}

test_a_command_and_what_it_starts() {
	local status=0

	kontend counters --json -o lines -- sh -c 'echo $$ $PPID >ids; sleep 0.3 & echo $! >>ids
		wait; exit 3' || status=$?
	expect_equal $status 3
	expect_json lines -s --slurpfile ids ids "$SERIES"'
		(map(select(.scope == "process") | .id) | unique) == ([$ids[0, 2]] | sort)
		and (series("process"; $ids[0]; "threads") | last) == 0
		and (series("thread"; $ids[0]; "minor_faults") | last) > 0'
}

test_throttling_and_pressure_agree_with_the_cgroup() {
	local group=/sys/fs/cgroup/throttled sampler burner

	echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p $group
	echo '2000 20000' >$group/cpu.max
	kontend counters --json --cgroup throttled >lines &
	sampler=$!
	wait_until grep -q throttled_ns lines
	(
		echo $BASHPID >$group/cgroup.procs
		while :; do :; done
	) &
	burner=$!
	wait_until grep -q "\"process\",\"id\":$burner," lines
	wait_until grep -q '"throttled","value":[1-9]' lines
	# A throttled task is still queued for a while after it is reaped, and the figures move on.
	echo max >$group/cpu.max
	finish $burner || true
	sleep 1
	finish $sampler
	awk '/^nr_throttled/ { print "\"throttled\"", $2 }
		/^throttled_usec/ { print "\"throttled_ns\"", $2 }
		/total=/ { split(FILENAME, path, "[/.]"); sub("total=", "", $5)
			print "\"" path[6] "_" $1 "_ns\"", $5 }' $group/{cpu.stat,*.pressure} >truth
	expect_json lines -s --slurpfile truth truth --argjson id "$(stat -c %i $group)" "$SERIES"'
		. as $all | (series("cgroup"; $id; "cpu_some_ns") | last > first)
		and ([range(0; $truth | length; 2) | $truth[.] as $name | $truth[. + 1] as $value
			| select($name | test("^irq") | not)
			| ($all | series("cgroup"; $id; $name) | last)
			== $value * (if $name == "throttled" then 1 else 1000 end)]
			| length == 8 and all)'
	rmdir $group
	echo -cpu >/sys/fs/cgroup/cgroup.subtree_control
}

# The holder is throttled, by its parent's quota, before any wait has shown where it is.
slow_test_throttling_is_sampled_where_a_holder_is() {
	local top=/sys/fs/cgroup events truth

	echo +cpu >$top/cgroup.subtree_control
	mkdir -p $top/slow/inner $top/bystander
	echo '2000 40000' | tee $top/{slow,bystander}/cpu.max >/dev/null
	for events in '' --no-events; do
		truth=$(awk '/^throttled_usec/ { print $2 }' $top/slow/cpu.stat)
		PROCS=$top/slow/inner/cgroup.procs kontend record $events --counters --force -o capture -- \
			sh -c 'stalls throttled; sleep 0.2' 2>notes
		truth+=,$(awk '/^throttled_usec/ { print $2 }' $top/slow/cpu.stat)
		kontend report --json capture | jq '.sampled | map(select(.name == "throttled_ns"))' >sampled
		expect_json sampled --argjson truth "[$truth]" '$truth[1] > $truth[0] and
			(map(.subject) | sort) == ["/", "/slow"] and
			(.[] | select(.subject == "/slow") | [.first, .last]) == ($truth | map(. * 1000))'
	done
	# With no waits to go by, every quota is of interest.
	kontend counters -d 0.2 >table 2>notes
	expect_match table ' /bystander$'
	rmdir $top/slow/inner $top/{slow,bystander}
	echo -cpu >$top/cgroup.subtree_control
}

test_the_list_gives_reasons() {
	kontend counters --list >list
	expect_match list '^ thread +minor_faults +count +cumulative$'
	expect_match list '^ cpu +frequency_hz .* no cpufreq driver'
	expect_match list '^ process +mapped_file_bytes .* need -p or a command'
	# The manual has them all.
	awk 'NR > 1 { print $2 }' list | sort -u >names
	grep -oP '(?<=``)\w+(?=``)' "$TOP/Documentation/counters.rst" | sort -u | comm -23 names - >missing
	expect_equal "$(<missing)" ''
	expect_error 'there is no thread 4194000' kontend counters --watch 4194000
}

copy_kallsyms
run_tests
