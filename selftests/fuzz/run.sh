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

# byte VALUE
byte() {
	printf '%b' "\\$(printf %o "$1")"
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

	# Inputs that once failed.
	cp "$here"/../data/*.capture-fuzz .
	"$out/make_capture" -p 3 -H -l -d -u "$work/hostile.kontend"
	"$out/make_capture" -p 1 -r "$work/rows.kontend"
	for file in "$work"/*.kontend "$here"/../data/*.kontend; do
		name=$(basename "$file")
		{ head -c 8 /dev/zero && cat "$file"; } >"$name"
		records "$file" >"$work/records"
		for line in {0..15}; do
			{ byte "$line" && head -c 7 /dev/zero && cat "$work/records"; } >"$name.$line"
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

# The first ring of such a file, after an empty script.
seed_ring() {
	local offset

	(cd "$work" && seed_application)
	offset=$(number "$work/orders" 16 4)
	until [ "$(number "$work/orders" "$offset" 4)" = 1 ]; do
		offset=$((offset + $(number "$work/orders" $((offset + 8)) 8)))
	done
	head -c 64 /dev/zero >ring
	bytes "$work/orders" $((offset + 16)) $(($(number "$work/orders" $((offset + 8)) 8) - 16)) >>ring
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
