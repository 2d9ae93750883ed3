#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The RPM packages, built by Debian's rpm, whose database knows none of what they depend on.
# This runs on the host, and boots a guest of its own to install them in.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

setup() {
	"$TOP/userland/packaging/build-rpm.sh" "$BUILD" --nodeps >/dev/null
}

# ask PACKAGE RPM-OPTION...: the pattern leaves out the source package.
ask() {
	rpm --dbpath "$PWD/db" -qp "${@:2}" "$BUILD/rpm/$1"-[0-9]*[^c].rpm
}

test_what_each_has_and_needs() {
	ask kontend -l --requires >listing
	expect_match listing '^/usr/bin/kontend$'
	expect_match listing '^/usr/lib/systemd/system/kontend-flight.service$'
	expect_match listing '^/usr/share/man/man1/kontend-stat.1'
	expect_match listing '^libkmod.so'
	ask kontend-libs --provides >libs
	expect_match libs '^libkontend.so.0\(\)'
	ask kontend-dkms -l --requires >dkms
	expect_match dkms '^/usr/src/kontend-[0-9.]+/dkms.conf$'
	expect_match dkms '^dkms$'
}

test_install_use_and_remove() {
	local kernel

	kernel=$("$TOP/selftests/tools/fetch-kernel.sh" 6.12)
	"$TOP/selftests/tools/build-module.sh" "$kernel/build" "$BUILD" fixture
	"$TOP/selftests/vm/run.sh" -s -1 -k 6.12 -t 600 "$TOP/selftests/long/rpm_guest.sh" "$BUILD" \
		"$kernel/build" "$("$TOP/selftests/tools/fetch-dkms.sh")"
}

run_tests
