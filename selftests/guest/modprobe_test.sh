#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What an administrator has said about loading the module.
# shellcheck disable=SC2016 # inner shells expand these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# configure LINE: it holds until the case ends.
configure() {
	unload_module
	mkdir -p /run/modprobe.d
	trap 'rm /run/modprobe.d/kontend.conf' EXIT
	echo "$1" >/run/modprobe.d/kontend.conf
}

# booted_with PARAMETER COMMAND...
booted_with() {
	echo "quiet $1 ro" >cmdline
	unshare --mount sh -c 'mount --bind cmdline /proc/cmdline && exec "$@"' sh "${@:2}"
}

# expect_refusal REGEX COMMAND...
expect_refusal() {
	expect_error "$@"
	[ ! -d /sys/module/kontend ] || fail 'the module was loaded'
}

# expect_problem REGEX [WRAPPER...]
expect_problem() {
	! "${@:2}" kontend doctor >text 2>stderr || fail "the doctor found nothing: $(<text)"
	expect_match text "loading +$1"
}

slow_test_a_blacklist_stops_all_but_load() {
	configure 'blacklist kontend'
	expect_refusal "blacklisted, in modprobe.d.*'sudo kontend load'" kontend stat -d 1ms
	expect_problem 'the module is blacklisted'
	kontend load totals=0
	[ -d /sys/module/kontend ]
}

slow_test_the_kernels_command_line() {
	unload_module
	expect_refusal 'modprobe.blacklist=' booted_with modprobe.blacklist=floppy,kontend kontend enable
	expect_problem 'module_blacklist=' booted_with module_blacklist=kontend,floppy
}

slow_test_an_install_line_that_forbids_it() {
	configure 'install kontend /bin/true'
	expect_refusal "'install' line .* runs '/bin/true'.*did not load it" kontend stat -d 1ms
	configure 'install kontend /bin/false'
	expect_refusal "'install' line .* runs '/bin/false'" kontend load
	expect_problem "an 'install' line"
}

slow_test_an_install_line_that_loads_it() {
	configure "install kontend insmod $MODULES/kontend.ko totals=0 \$CMDLINE_OPTS && touch $PWD/ran"
	kontend stat -d 1ms >/dev/null
	[[ -e ran && ! -d /sys/module/kontend ]]
}

copy_kallsyms
run_tests
