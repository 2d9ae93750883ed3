#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Installing the module again, for kernels whose build only leaves empty files.
# shellcheck disable=SC2016 # inner shells expand these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

INSTALL=$TOP/userland/packaging/install-module.sh

setup() {
	mkdir -p kernel/include/generated
	echo '#define UTS_RELEASE "6.1.0"' >kernel/include/generated/utsrelease.h
	printf 'modules:\n\ttouch $(M)/kontend.ko $(M)/Module.symvers\n' >kernel/Makefile
}

slow_test_other_kernels_keep_their_modules() {
	local others=(root/lib/modules/6.1.0-rt/extra/kontend.ko root/usr/src/kontend/6.1.0-rt/Module.symvers)

	install -D /dev/null "${others[0]}"
	install -D /dev/null "${others[1]}"
	DESTDIR=$PWD/root "$INSTALL" install "$SCRATCH/kernel" "$PWD/build"
	ls "${others[@]}" root/lib/modules/6.1.0/extra/kontend.ko >/dev/null
}

# This DKMS keeps a file for each kernel's module, and like the real one never builds it twice.
slow_test_other_kernels_keep_their_modules_under_dkms() {
	unshare --map-root-user --mount true || skip 'this machine has no user namespaces'
	mkdir bin built source
	cat >bin/dkms <<-'EOT'
		#!/bin/sh
		case $1$3 in
		status) for kernel in $(ls built); do echo "$2, $kernel, x86_64: installed"; done ;;
		remove--all) rm built/* ;;
		remove-k) rm "built/$4" ;;
		install-k) [ -e "built/$4" ] || echo new >"built/$4" ;;
		*) exit 1 ;;
		esac
	EOT
	chmod +x bin/dkms
	echo old | tee built/6.1.0 built/6.1.0-rt >/dev/null
	DESTDIR='' PATH=$PWD/bin:$PATH unshare --map-root-user --mount sh -c \
		'mount --bind source /usr/src && exec "$0" install "$1" build' "$INSTALL" "$SCRATCH/kernel"
	expect_equal "$(cat built/6.1.0 built/6.1.0-rt | xargs)" 'new old'
}

run_tests
