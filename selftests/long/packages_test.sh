#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The Debian packages, built from a clone that is then deleted. This runs on the host, and
# boots a guest of its own to install them in.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

setup() {
	git clone -q "file://$TOP" clone
	env -u MAKEFLAGS -u O make -s -C clone deb >/dev/null
	cp clone/build/deb/*.{deb,changes,buildinfo} .
	rm -rf clone
}

test_lintian() {
	lintian --fail-on error,warning --tag-display-limit 0 "$SCRATCH"/*.changes
}

test_install_use_and_remove() {
	local kernel

	kernel=$("$TOP/selftests/tools/fetch-kernel.sh" 6.12)
	cp "$("$TOP/selftests/tools/fetch-dkms.sh")" "$SCRATCH"/{kontend,kontend-dkms,libkontend0,libkontend-dev}_*.deb .
	"$TOP/selftests/vm/run.sh" -s -H -k 6.12 -t 3000 "$TOP/selftests/long/packages_guest.sh" \
		"$TOP" "$kernel/build"
}

run_tests
