#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A kernel is taken or refused for what its headers have. Distributions backport, so its version
# must decide nothing.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

LOCK_H=include/trace/events/lock.h

test_nothing_asks_for_the_version() {
	cd "$TOP"
	! grep -rnE 'LINUX_VERSION_|KERNEL_VERSION|RHEL_RELEASE|PATCHLEVEL|verscmp.*release' \
		Kbuild module uapi userland || fail 'probe for the feature instead'
}

# headers DIRECTORY TRACEPOINT
headers() {
	mkdir -p "$1/${LOCK_H%/*}"
	echo "TRACE_EVENT($2," >"$1/$LOCK_H"
}

# dkms_builds RELEASE: as DKMS decides it, for the headers in modules/RELEASE.
dkms_builds() (
	# shellcheck disable=SC2034 # dkms.conf reads them
	kernelver=$1 kernel_source_dir=$PWD/modules/$1/build
	# shellcheck disable=SC1091 # a template
	. "$TOP/userland/packaging/dkms.conf.in"
	[[ $1 =~ ${BUILD_EXCLUSIVE_KERNEL:-.} ]]
)

test_dkms_goes_by_the_tracepoints() {
	headers modules/5.14.0-503.el9.x86_64/build contention_begin
	headers modules/5.14.0-70.el9.x86_64/build lock_contended
	headers modules/5.10.0-30-amd64/source lock_contended
	headers modules/6.1.0-59-amd64/source contention_begin
	dkms_builds 5.14.0-503.el9.x86_64
	dkms_builds 6.1.0-59-amd64
	! dkms_builds 5.14.0-70.el9.x86_64 || fail 'an early RHEL 9 is taken'
	! dkms_builds 5.10.0-30-amd64 || fail "Debian 11's kernel is taken"
}

test_kbuild_says_what_is_missing() {
	headers old lock_contended
	expect_error 'needs the lock:contention_begin tracepoint' make -f "$TOP/Kbuild" srctree=old
}

run_tests
