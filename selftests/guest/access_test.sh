#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Who may measure, and what is left of the names on a kernel that hides things.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

RESTRICT=/proc/sys/kernel/kptr_restrict
NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups)
CAPABLE=("${NOBODY[@]}" --inh-caps '+perfmon,+syslog' --ambient-caps '+perfmon,+syslog')

# A copy that others can reach, wherever it was built.
setup() {
	cp "$BUILD/kontend" "$BUILD/selftests/helpers/contend" .
	chmod 755 .
	chmod 666 /dev/kontend_fixture
}

# measure PREFIX...: ten waits for a lock with a symbol, whose address comes first in the output.
measure() {
	"$@" "$SCRATCH/kontend" stat --csv --by lock,address -- "$SCRATCH/contend" pass -n 10 \
		>rows 2>stderr
}

test_kptr_restrict() {
	local old level
	old=$(<$RESTRICT)

	start_flood
	for level in 0 1 2; do
		echo $level >$RESTRICT
		measure "${CAPABLE[@]}" || true
		echo "$old" >$RESTRICT
		if [ $level = 2 ]; then
			expect_match stderr 'kallsyms hides.*kptr_restrict'
			expect_match rows "$(grep -om1 '0x[0-9a-f]*' rows),.*spinlock,10,"
		else
			expect_match rows '^fixture_free_lock,.*,spinlock,10,'
		fi
	done
}

test_no_btf() {
	start_flood
	# shellcheck disable=SC2016 # the inner shell's
	unshare -m sh -c '[ ! -d /sys/kernel/btf ] || mount -t tmpfs none /sys/kernel/btf; exec "$@"' - \
		kontend stat --json --type rwsem:W -o json -- \
		contend duel inode -m "$RWSEM_HOLDER" -f "$SCRATCH" -n 3 -u 20000 >/dev/null
	expect_json json 'any(.rows[]; .caller == "fixture_wait_for_lock" and .named_by == "cache")'
}

test_a_world_readable_node_admits_nobody() {
	start_flood
	expect_equal "$(stat -c %a /dev/kontend)" 666
	expect_error 'Permission denied' "${NOBODY[@]}" dd if=/dev/kontend count=0
	expect_error 'needs CAP_PERFMON and CAP_SYSLOG' "${NOBODY[@]}" "$SCRATCH/kontend" waiters
}

test_root_of_a_user_namespace_is_nobody() {
	[ -e /proc/self/ns/user ] || skip 'this kernel has no user namespaces'
	expect_error '/dev/kontend.*Permission denied' unshare -r dd if=/dev/kontend count=0
}

run_tests
