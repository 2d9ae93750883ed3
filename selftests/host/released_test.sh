#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The headers and the library only add to those of release 0.1, as the compiler sees them.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

RELEASED=(-I"$TOP/selftests/data/release-0.1")
CURRENT=(-I"$TOP/uapi" -I"$TOP/userland/lib/include")
export LC_ALL=C

# compile COMPILER OPTION...
compile() {
	echo '#include <kontend/kontend.h>' | "$@" -ffreestanding -xc -
}

# A line for each member of each structure, with its offset and type.
members() {
	compile clang -fsyntax-only -Xclang -fdump-record-layouts-complete "$@" |
		awk '/^ *0 \| struct/ { name = $4 } name ~ /^kontend_/ && /\|/ { print name, $0 }' | sort
}

# expect_kept OLD NEW: both are sorted.
expect_kept() {
	[ -s "$1" ] || fail "$1 is empty"
	comm -23 "$1" "$2" >lost
	[ ! -s lost ] || fail "changed or gone: $(<lost)"
}

test_members_keep_their_places() {
	members "${RELEASED[@]}" | grep -v sizeof= >old
	members "${CURRENT[@]}" >new
	expect_kept old new
}

test_one_layout_serves_32_and_64_bits() {
	local arch
	arch=$(gcc -print-multiarch)

	[[ $arch = x86_64-* ]] || skip 'it compares x86 with x86-64'
	# The library's own structures are not shared with the kernel, so only the size counts.
	members "${CURRENT[@]}" | sed 's/, align=.*//' >wide
	members "${CURRENT[@]}" -m32 -idirafter "/usr/include/$arch" | sed 's/, align=.*//' >narrow
	expect_kept wide narrow
}

test_macros_keep_their_values() {
	compile gcc -E -dM "${RELEASED[@]}" | grep KONTEND_ | sort >old
	compile gcc -E -dM "${CURRENT[@]}" | sort >new
	expect_kept old new
}

test_functions_keep_their_types_and_versions() {
	compile gcc -fsyntax-only -aux-info old.all "${RELEASED[@]}"
	compile gcc -fsyntax-only -aux-info new.all "${CURRENT[@]}"
	grep -o 'extern .*' old.all | sort >old
	grep -o 'extern .*' new.all | sort >new
	expect_kept old new

	sed -E 's/^[^(]*(kontend_[a-z_]*) \(.*/\1@@KONTEND_0.1/' old | sort >wanted
	nm -Dj "$BUILD/libkontend.so" | sort >exported
	expect_kept wanted exported
}

run_tests
