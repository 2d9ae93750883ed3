#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The headers and the library only add to those of each release, and its sample files are the
# ones that it could open. Other tests open them.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

DATA=$TOP/selftests/data
HEADERS=(-I"$TOP/uapi" -I"$TOP/userland/lib/include")
NARROW=(-m32 -ffreestanding -idirafter /usr/include/x86_64-linux-gnu)

test_members_and_constants_are_as_released() {
	gcc -fsyntax-only "${HEADERS[@]}" "$DATA"/layout-*.c
}

# A line for each member of each structure, with its offset and type.
members() {
	cat "$TOP"/uapi/linux/*.h |
		clang -fsyntax-only -Xclang -fdump-record-layouts-complete "${HEADERS[@]}" "$@" -xc - |
		awk '/^ *0 \| struct/ { name = $4 } name ~ /^kontend_/ && /\|/ { print name, $0 }' |
		sed 's/, align=.*//'
}

test_one_layout_serves_32_and_64_bits() {
	members >wide
	expect_match wide '^kontend_config .* flags$'
	members "${NARROW[@]}" | diff wide -
}

test_the_library_is_as_released() {
	local released

	# Without DWARF, abidiff would compare the names alone.
	readelf -S "$BUILD/libkontend.so" >sections
	expect_match sections '\.debug_info'
	for released in "$DATA"/libkontend-*.abi; do
		abidiff --no-added-syms --drop-private-types --exported-interfaces-only \
			--headers-dir2 "$TOP/userland/lib/include" --headers-dir2 "$TOP/uapi" \
			--suppressions "$DATA/growth.abignore" "$released" "$BUILD/libkontend.so"
	done
}

test_the_sample_files_are_as_released() {
	cd "$DATA"
	sha256sum --quiet --strict -c samples.sha256
}

run_tests
