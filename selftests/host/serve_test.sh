#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What kontend serve refuses before it opens a socket or the device.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

test_refuses_bad_usage() {
	expect_error 'not PORT, HOST:PORT' kontend serve --listen :80
	expect_error 'not PORT, HOST:PORT' kontend serve --listen 65536
	expect_error "no user 'no such user'" kontend serve --user 'no such user'
	expect_error 'not from 1 to 3600' kontend serve --max-seconds 0
}

run_tests
