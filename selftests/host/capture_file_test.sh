#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Capture files that are cut off, damaged, foreign, old and new. ROUNDS sets how many
# garbled files are tried; more is worthwhile with a sanitizer in CFLAGS.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

setup() {
	make_capture -u -l -p 3 plain
}

# The offsets at which FILE's chunks end, found as capture-format.rst describes.
chunk_ends() {
	local offset=32

	while ((offset < $(stat -c %s "$1"))); do
		offset=$((offset + 32 + $(od -An -tu4 -j $((offset + 8)) -N4 "$1")))
		echo "$offset"
	done
}

# flip FILE OFFSET: print FILE with one bit changed.
flip() {
	head -c "$2" "$1"
	printf %b "\\0$(printf %o $(($(od -An -tu1 -j "$2" -N1 "$1") ^ 4)))"
	tail -c +$(($2 + 2)) "$1"
}

# Recorded in a guest, never to be replaced. The counts, ids and times are the fixture's own.
test_version_1_still_opens() {
	local file=$TOP/selftests/data/version-1.kontend range

	# A time range makes report sum the events in place of the rows.
	for range in "" --since=0; do
		kontend report "$file" --json --by lock,caller,thread,holder $range >out.json 2>stderr
		expect_equal "$(cat stderr)" ""
		expect_json out.json '[.rows[] | [.lock, .type, .caller, .thread, .holder, .count]] == [
			["fixture_array+0x20", "mutex", "fixture_take_mutex", "stuck/177", "keeper/175", 0],
			["fixture_mutex", "mutex", "fixture_wait_for_lock", "waiter/167", "holder/166", 50],
			["fixture_rwsem", "rwsem:W", "fixture_wait_for_lock", "waiter/170", "holder/169", 30],
			["dentry.d_lockref", "spinlock", "fixture_wait_for_lock", "waiter/173", "unknown", 20],
			["fixture_free_lock", "spinlock", "fixture_pass", "contend/174", "unknown", 1000]]'
		expect_json out.json '[[.rows[1:4][].wait_ns], [130994168, 78884658, 10325045]] |
			transpose | all(.[0] / .[1] - 1 | fabs < 0.03)'
		expect_json out.json '[.unfinished[] | [.thread, .holder]] == [["stuck/177", "keeper/175"]]'
		expect_json out.json '.nodes[0] | [.node, .cpus, .hook] == ["guest", 2, "ftrace"]'
		jq -c '.totals, .duration_ns' out.json >"totals$range"
	done
	cmp totals totals--since=0
}

test_a_pipe_reads_like_a_file() {
	cmp <(kontend report ../plain --json) <(make_capture -u -l -p 3 - | kontend report - --json)
}

test_other_tools_can_unpack_a_chunk() {
	local ends

	mapfile -t ends < <(chunk_ends ../plain)
	head -c "${ends[0]}" ../plain | tail -c +65 >frame
	zstd -dc frame >records
	expect_equal "$(stat -c %s records)" $(($(od -An -tu4 -j 44 -N4 ../plain)))
	expect_match records mm.mmap_lock
	# A gzip file ends with the CRC-32 and the size of what it holds.
	expect_equal "$(gzip <frame | tail -c 8 | od -An -tx4 -N4)" "$(od -An -tx4 -j 56 -N4 ../plain)"
}

test_every_whole_chunk_reads_after_a_cut() {
	local ends cut whole

	mapfile -t ends < <(echo 32; chunk_ends ../plain)
	expect_equal ${#ends[@]} 5
	for whole in 0 1 2 3; do
		for cut in "${ends[whole]}" $((ends[whole] + 7)) $((ends[whole] + 32)) $((ends[whole + 1] - 1)); do
			head -c "$cut" ../plain >short
			kontend report short --json >out.json 2>stderr
			expect_json out.json ".totals.count == $whole * 117 and .duration_ns == $whole * 1e9"
			expect_match stderr "warning: short is cut off"
		done
	done
	head -c 20 ../plain >short
	expect_error "cut off inside its header" kontend report short
}

test_a_file_that_ends_in_zeros_is_cut_off() {
	local ends cut

	mapfile -t ends < <(chunk_ends ../plain)
	for cut in "${ends[1]}" $((ends[1] + 7)) $((ends[1] + 32)) $((ends[2] - 9)); do
		head -c "$cut" ../plain >zeroed
		truncate -r ../plain zeroed
		kontend report zeroed --json >out.json 2>stderr
		expect_json out.json '.totals.count == 234'
		expect_match stderr "warning: zeroed is cut off"
		cmp out.json <(kontend report - --json < <(cat zeroed))
	done
	echo more >>zeroed
	expect_error "zeroed is damaged" kontend report zeroed

	cat ../plain <(head -c 5000 /dev/zero) >padded
	kontend report padded --json >out.json 2>stderr
	expect_json out.json '.totals.count == 351'
	expect_equal "$(<stderr)" ""
}

test_damage_is_found_anywhere() {
	local offset

	for offset in $(seq 8 4 63) $(seq 64 97 $(($(stat -c %s ../plain) - 1))); do
		flip ../plain "$offset" >bad
		expect_error "bad is damaged" kontend report bad
	done
}

test_the_part_before_damage_can_be_read() {
	local ends

	mapfile -t ends < <(chunk_ends ../plain)
	flip ../plain $((ends[1] + 40)) >bad
	expect_error "fails its checksum.*head -c ${ends[1]} " kontend report bad
	head -c "${ends[1]}" bad | kontend report - --json >out.json 2>stderr
	expect_json out.json '.totals.count == 234'
}

test_missing_and_surplus_chunks_are_found() {
	local ends

	mapfile -t ends < <(chunk_ends ../plain)
	{ head -c "${ends[0]}" ../plain; tail -c +$((ends[1] + 1)) ../plain; } >bad
	expect_error "a chunk is missing" kontend report bad
	cat ../plain ../plain >bad
	expect_error "cannot be concatenated" kontend report bad
}

test_other_files_are_named_for_what_they_are() {
	expect_error "name a capture file" kontend report
	expect_error "cannot open missing: No such file" kontend report missing
	expect_error "Is a directory" kontend report .
	expect_error "is empty" kontend report /dev/null
	expect_error "not a kontend capture" kontend report /dev/zero
	kontend report ../plain --json >out.json
	expect_error "looks like JSON" kontend report out.json
	alter_capture newer <../plain >bad
	expect_error "format version 2.*use a newer one" kontend report bad
	alter_capture huge <../plain >bad
	expect_error "impossible size" kontend report bad
}

test_unknown_records_and_fields_are_skipped() {
	alter_capture future <../plain >grown
	cmp <(kontend report ../plain --json --by stack,holder) <(kontend report grown --json --by stack,holder)
	cmp <(kontend export ../plain --format chrome) <(kontend export grown --format chrome)
}

test_garbled_records_never_crash() {
	local seed status command refused=0 rounds=${ROUNDS:-120}
	local commands=(
		"report --histogram --info --by lock,address,stack,thread,process,cgroup,cpu,holder,node"
		"report --json --min-wait 3us --since 0.5s --infer-holders --type spinlock,rwsem"
		"diff ../plain" "export --format "{chrome,html,pprof,contention,folded}
	)

	for ((seed = 0; seed < rounds; seed++)); do
		alter_capture garble "$seed" <../plain >bad
		read -ra command <<<"${commands[seed % ${#commands[@]}]}"
		status=0
		timeout 20 kontend "${command[@]}" bad >out 2>stderr || status=$?
		if ((status > 2)) || grep -qav '^kontend: ' stderr; then
			fail "seed $seed: '${command[*]}' exited with $status: $(cat stderr)"
		fi
		((status == 0)) || refused=$((refused + 1))
	done
	((refused > 0 && refused < rounds)) || fail "$refused of $rounds were refused"
}

run_tests
