#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The test rig itself: what did not run must not pass.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

PASSING=('# place here' '# begin one' 1..1 'ok 1 a' '# end one: status 0 after 0 s')

# tally LINE...
tally() {
	printf '%s\n' "$@" | awk -f "$TOP/selftests/tally.awk" >&2
}

test_a_planned_program_must_run() {
	tally '# plan here one' "${PASSING[@]}" 2>result
	expect_equal "$(<result)" '1 passed, 0 failed'
	expect_error 'here: two: did not run' tally '# plan here one two' "${PASSING[@]}"
	expect_error 'there: one: did not run' tally '# plan there one' "${PASSING[@]}"
}

test_a_skip_fails_where_it_is_forbidden() {
	local skipping=('# begin two' 1..1 'ok 1 b # SKIP' '# end two: status 0 after 0 s')

	tally "${PASSING[@]}" "${skipping[@]}" 2>result
	expect_equal "$(<result)" '1 passed, 0 failed, 1 skipped'
	expect_error 'nothing may be skipped' tally "${PASSING[@]}" '# place there no-skips' "${skipping[@]}"
}

test_only_skip_skips() {
	cat >inner <<-'EOT'
		. "$TOP/selftests/lib.sh"
		test_asked() { skip because; }
		test_failed() { sh -c "exit $KSFT_SKIP"; }
		run_tests
	EOT
	! CASES='' SLOW=no bash inner >tap || fail 'it passed'
	expect_match tap '^ok 1 asked # SKIP'
	expect_match tap '^not ok 2 failed'
}

test_a_place_that_cannot_run_fails() {
	! "$TOP/selftests/check-all.sh" "$PWD" 6.12 no_such_test &>out || fail 'it passed'
	expect_match out '^FAILED: 6.12: Bail out! suite did not run'
}

test_each_subcommand_is_run_by_a_quick_test() {
	local name

	sed '/^slow_test_/,/^}/d' "$TOP"/selftests/{guest,host}/*_test.sh >quick
	for name in $(kontend --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'); do
		expect_match quick "kontend $name( |\$)"
	done
}

# try_kvm SCRIPT: the trial boot, with SCRIPT for QEMU.
try_kvm() {
	printf '#!/bin/sh\n%s\n' "$1" >qemu
	chmod +x qemu
	# shellcheck disable=SC2016 # the inner shell's
	KONTEND_CACHE=$PWD/cache unshare -rm sh -c 'mount --bind /dev/null /dev/kvm && exec "$@"' - \
		"$TOP/selftests/vm/kvm-works.sh" ./qemu image
}

test_kvm_is_used_only_after_a_trial_boot() {
	[ -e /dev/kvm ] || skip 'this machine has no /dev/kvm'
	unshare -rm true || skip 'this needs user namespaces'
	! try_kvm 'echo Booting' || fail 'a boot that never ended passed'
	rm -r cache
	try_kvm 'echo Unable to mount root fs'
	# The verdict is kept.
	try_kvm 'exit 1'
}

run_tests
