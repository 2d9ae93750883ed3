#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# "make install", and programs built against what it leaves.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

kernel=$("$TOP/selftests/tools/fetch-kernel.sh" 6.12)

setup() {
	env -u MAKEFLAGS make -s -C "$TOP" O="$BUILD" KDIR="$kernel/build" PREFIX=/opt/k \
		DESTDIR="$PWD/root" install >install.log 2>&1 || fail "$(<install.log)"
}

test_files() {
	(cd "$SCRATCH/root" && find . ! -type d | LC_ALL=C sort) >found
	diff -u - found <<-EOT
		./lib/modules/$(<"$kernel/release")/extra/kontend.ko
		./opt/k/bin/kontend
		./opt/k/include/kontend/kontend.h
		./opt/k/include/linux/kontend.h
		./opt/k/include/linux/kontend_record.h
		./opt/k/include/linux/kontend_ring.h
		./opt/k/lib/libkontend.a
		./opt/k/lib/libkontend.so
		./opt/k/lib/libkontend.so.0
	EOT
	"$SCRATCH/root/opt/k/bin/kontend" --version >version
	expect_match version '^kontend '
}

test_examples_build() {
	local prefix=$SCRATCH/root/opt/k examples=$TOP/userland/examples

	cc -Wall -Wextra -Werror -I"$prefix/include" -o raw_ring "$examples/raw_ring.c"
	cc -Wall -Wextra -Werror -I"$prefix/include" -o watch_waits "$examples/watch_waits.c" \
		-L"$prefix/lib" -lkontend
	LD_LIBRARY_PATH=$prefix/lib ldd ./watch_waits >needed
	expect_match needed "libkontend.so.0 => $prefix/lib/"
	cc -std=c99 -pedantic -Werror -I"$prefix/include" -fsyntax-only -x c - \
		<<<'#include <kontend/kontend.h>'
}

test_library_exports_its_header_and_needs_only_libc() {
	local prefix=$SCRATCH/root/opt/k

	sed -n 's/^[a-z].*[ *]\(kontend_[a-z_]*\)(.*/\1/p' "$prefix/include/kontend/kontend.h" |
		sort >declared
	nm -D --defined-only "$prefix/lib/libkontend.so" | sed -n 's/.* T \(.*\)@@KONTEND_.*/\1/p' |
		sort >exported
	expect_match exported '^kontend_open$'
	diff -u declared exported
	expect_equal "$(objdump -p "$prefix/lib/libkontend.so" | awk '$1 == "NEEDED" { print $2 }')" \
		libc.so.6
}

run_tests
