#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Building an instrumented module against what is installed, as the manual says.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

slow_test_the_manuals_kbuild_lines_work() {
	local kdir

	kdir=$("$TOP/selftests/tools/fetch-kernel.sh" 6.12)/build
	DESTDIR=$PWD/root "$TOP/userland/packaging/install-module.sh" install "$kdir" "$BUILD"
	cp "$TOP/module/example/kontend_example.c" mine.c
	{
		echo 'obj-m += mine.o'
		sed -n "/^  [a-zA-Z_-]* += /s|/usr/src|$PWD/root&|p" \
			"$TOP/Documentation/instrumenting-modules.rst"
	} >Kbuild
	env -u MAKEFLAGS -u O make -s -C "$kdir" M="$PWD" CONFIG_DEBUG_INFO_BTF_MODULES= \
		KCFLAGS=-Werror modules
	expect_equal "$(modinfo -F depends mine.ko)" kontend
}

run_tests
