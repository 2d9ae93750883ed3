#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# run.sh BUILD [TARGET...]: fuzz each parser for FUZZ_SECONDS (600), one after the other.
#
# What it learns stays in BUILD/fuzz/corpus for the next run. An input that fails is left in
# BUILD/fuzz/failures; give it to BUILD/fuzz/TARGET_fuzz to see the failure again.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
build=$(readlink -f "$1")
shift
out=$build/fuzz
targets=("$@")
[ $# -gt 0 ] || mapfile -t targets < <(basename -s _fuzz.c "$here"/*_fuzz.c)

# number FILE OFFSET BYTES
number() {
	od -An -j "$2" -N "$3" -tu"$3" "$1" | tr -d ' '
}

# bytes FILE OFFSET COUNT
bytes() {
	dd if="$1" iflag=skip_bytes,count_bytes skip="$2" count="$3" bs=64K status=none
}

# words VALUE...: each as 64 bits, little-endian.
words() {
	local value bit

	for value; do
		for bit in {0..56..8}; do
			printf '%b' "\\$(printf %o $((value >> bit & 255)))"
		done
	done
}

# The contents of a capture's chunks.
records() {
	local offset=32 stored

	while ((offset < $(stat -c %s "$1"))); do
		stored=$(number "$1" $((offset + 8)) 4)
		bytes "$1" $((offset + 32)) "$stored" | zstd -dq
		offset=$((offset + 32 + stored))
	done
}

seed_capture() {
	local file name line

	"$out/make_capture" -p 3 -H -l -d -u "$work/hostile.kontend"
	"$out/make_capture" -p 1 -r "$work/rows.kontend"
	printf '%s\n' 'node db' 'wait 101 0 900 a_lock mutex 102' 'held asleep flush,@main' \
		'hold 102 800 a_lock mutex at-least' 'hold 103 90 b_lock mutex dropped' 'period 1000' |
		"$out/script_capture" >"$work/holds.kontend"
	for file in "$work"/*.kontend "$here"/../data/*.kontend; do
		name=$(basename "$file")
		{ words 0 && cat "$file"; } >"$name"
		records "$file" >"$work/records"
		for line in {0..15}; do
			{ words "$line" && cat "$work/records"; } >"$name.$line"
		done
	done
}

# The examples' ring files, without the room that they never used.
seed_application() {
	local example

	for example in orders own_lock; do
		KONTEND_RING=$work/ring KONTEND_RING_SIZE=64K "$build/examples/$example" >/dev/null 2>&1
		bytes "$work/ring" 0 "$(number "$work/ring" 24 8)" >"$example"
		rm "$work"/ring*
	done
}

# lapped_ring FLAGS: a full ring of three records and a pad, at the end of its third lap.
lapped_ring() {
	local header_bytes=96 data_bytes=128 seq

	words $((header_bytes | $1 << 32)) $((header_bytes << 32)) $data_bytes
	words 0 1 0 0 0 # the clock
	words $((3 * data_bytes)) $((2 * data_bytes * $1)) 9 0 # head, tail, written, dropped
	for seq in 6 7 8; do
		words $((2 | 40 << 16)) 0 $seq $seq 0
	done
	words $((8 << 16))
}

# After a script that changes nothing: the first ring of such a file, and rings that have wrapped.
seed_ring() {
	local offset

	(cd "$work" && seed_application)
	offset=$(number "$work/orders" 16 4)
	until [ "$(number "$work/orders" "$offset" 4)" = 1 ]; do
		offset=$((offset + $(number "$work/orders" $((offset + 8)) 8)))
	done
	words 0 0 0 0 0 0 0 0 >ring
	bytes "$work/orders" $((offset + 16)) $(($(number "$work/orders" $((offset + 8)) 8) - 16)) >>ring
	{ words 256 0 0 0 0 0 0 0 && lapped_ring 0; } >dropping
	{ words 0 0 0 0 0 0 0 0 && lapped_ring 1; } >overwriting
}

# Each option of each subcommand, and the examples, from the help.
seed_options() {
	local name option value words count=0

	for name in $("$build/kontend" --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
		"$build/kontend" "$name" --help >"$work/help"
		while read -r option; do
			for value in 1.5s 4MiB 0-3,8 5% lock,caller '2026-01-02 03:02' 'wait>10ms'; do
				printf '%s\n%s\n%s' "$name" "$option" "$value" >$count
				count=$((count + 1))
			done
		done < <(grep -oE -- '--[a-z-]+ [A-Z]' "$work/help" | cut -d' ' -f1)
		while read -ra words; do
			printf '%s\n' "${words[@]//\'/}" >$count
			count=$((count + 1))
		done < <(sed -n 's/^  \(sudo \)\?kontend //p' "$work/help")
	done
}

env -u MAKEFLAGS make -s -j"$(nproc)" -C "$here" BUILD="$build" >/dev/null
status=0
for target in "${targets[@]}"; do
	work=$out/work/$target
	rm -rf "$work" "$out/seeds/$target"
	mkdir -p "$work" "$out"/{seeds,corpus}/"$target" "$out/failures"
	(cd "$out/seeds/$target" && "seed_$target")
	# Inputs that once failed.
	find "$here/../data" -name "*.$target-fuzz" -exec cp -t "$out/seeds/$target" {} +

	if UBSAN_OPTIONS=print_stacktrace=1 "$out/${target}_fuzz" -max_total_time="${FUZZ_SECONDS:-600}" \
		-timeout=60 -print_funcs=0 -close_fd_mask=3 -artifact_prefix="$out/failures/$target-" \
		"$out"/{corpus,seeds}/"$target" >"$out/$target.log" 2>&1; then
		echo "$target: ok: $(awk '/DONE/ { print substr($1, 2), "inputs,", $4, "edges" }' "$out/$target.log")"
	else
		grep -av '^#[0-9]' "$out/$target.log" | tail -n 60
		echo "$target: FAILED"
		status=1
	fi
done
[ $status = 0 ]
