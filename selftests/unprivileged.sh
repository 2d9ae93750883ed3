# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests on the host that measure without the device. They run kontend as a user who cannot
# load the module, from where that user can read it. A test sources this after lib.sh.

AS_USER=()
((EUID)) || AS_USER=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# share_programs HELPER...: for setup. The copies are in $SCRATCH/bin.
share_programs() {
	mkdir bin lib
	cp "$BUILD/kontend" "${@/#/$BUILD/selftests/helpers/}" bin
	cp "$BUILD/libkontend-pthread.so" lib
	chmod -R a+rX .
}

# as_user COMMAND... &: it replaces the shell, so that $! is the command.
as_user() {
	chmod a+rwx .
	PATH=$SCRATCH/bin:$PATH exec "${AS_USER[@]}" "$@"
}

kontend() {
	(as_user "$SCRATCH/bin/kontend" "$@")
}
