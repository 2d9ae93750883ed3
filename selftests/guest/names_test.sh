#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Locks and kernel frames get their true names, or vaguer ones, but never wrong ones.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# duel LABEL LOCK [OPTION...]: the waiting thread is named LABEL.
duel() {
	contend duel "${@:2}" -n 3 -u 500 -N "$1" >"$1.json"
}

# Reads lines of "LABEL NAME NAMED_BY": what report.json must call each duel's lock.
expect_locks() {
	cat >expected
	# shellcheck disable=SC2046 # one word each
	jq -r --slurpfile report report.json '.address as $address | [$report[0].rows[]
		| select(.address == $address and .caller == "fixture_wait_for_lock")
		| "\(.lock) \(.named_by)"] | unique
		| "\(input_filename | rtrimstr(".json")) \(join(", "))"' $(sed 's/ .*/.json/' expected) |
		diff expected -
}

every_kind() {
	duel static mutex
	duel array array -x 3
	duel nested nested
	duel percpu0 percpu -x 0
	duel percpu1 percpu -x 1
	duel slab slab -x 1
	duel tmpfs inode -m "$RWSEM_HOLDER" -f file
	duel module inode -m "$RWSEM_HOLDER" -f /var/tmp/file
	duel dentry dentry -f file
	duel mmap mmap_lock -m "$RWSEM_HOLDER"
	duel signal siglock
	duel zone zone
}

export -f duel every_kind

slow_test_every_kind_of_lock() {
	need_btf
	# The root is an overlay, whose inodes are a module's structures.
	touch file /var/tmp/file
	kontend stat --by address,lock,caller --json -- bash -ec every_kind >report.json
	expect_locks <<-EOT
		static fixture_mutex symbol
		array $(array_lock 3) symbol
		nested fixture_struct+0x40 symbol
		percpu0 fixture_percpu_lock symbol
		percpu1 fixture_percpu_lock symbol
		slab fixture_object+0x28 cache
		tmpfs inode.i_rwsem member
		module inode.i_rwsem member
		dentry dentry.d_lockref member
		mmap mm.mmap_lock member
		signal sighand.siglock member
		zone zone.lock member
	EOT
	expect_json report.json 'all(.rows[]; .lock + .caller | test("ffff|\\.(isra|constprop|part|cold)") | not)'
}

# As on a kernel without CONFIG_DEBUG_INFO_BTF and CONFIG_KALLSYMS_ALL.
slow_test_without_btf_and_data_symbols() {
	local offset slab=/sys/kernel/slab/dentry
	touch file
	LC_ALL=C grep ' [tT] ' /proc/kallsyms >functions
	unshare --mount bash -ec '[ ! -e "$BTF" ] || mount --bind /dev/null "$BTF"
		mount --bind functions /proc/kallsyms
		kontend stat --by address,lock,caller --json -- \
			bash -ec "duel dentry dentry -f file; duel mmap mmap_lock -m $RWSEM_HOLDER; duel static mutex"' >report.json 2>stderr
	expect_equal "$(<stderr)" ""
	# A slab is aligned to its size, and its dentries follow each other from its start.
	offset=$(($(jq -r .address dentry.json) & (4096 << $(<$slab/order)) - 1))
	expect_locks <<-EOT
		dentry $(printf 'dentry+%#x' $((offset % $(<$slab/slab_size)))) cache
		mmap mm.mmap_lock member
		static fixture_wait_for_lock caller
	EOT
}

slow_test_hidden_kallsyms() {
	local before
	before=$(</proc/sys/kernel/kptr_restrict)
	echo 2 >/proc/sys/kernel/kptr_restrict
	kontend stat --by address,lock,caller --json -- bash -ec 'duel static mutex' >report.json 2>stderr || true
	echo "$before" >/proc/sys/kernel/kptr_restrict
	expect_equal "$(grep -c 'kallsyms hides.*kernel.kptr_restrict' stderr)" 1
	expect_json report.json --slurpfile duel static.json \
		'[.rows[] | select(.address == $duel[0].address) | [.named_by, .caller]] | unique == [["none", "unknown"]]'
}

slow_test_module_loaded_and_unloaded_meanwhile() {
	local fixture=$MODULES/selftests/fixture/kontend_fixture.ko status=0
	rmmod kontend_fixture
	# It stays until trace has shown a wait in it.
	kontend trace --json --type "$MUTEX" --caller fixture_wait_for_lock -- bash -ec 'insmod "$0"
		duel first mutex
		timeout 20 sh -c "until [ -s events ]; do sleep 0.1; done"
		duel last nested
		rmmod kontend_fixture' "$fixture" >events || status=$?
	[ -d /sys/module/kontend_fixture ] || insmod "$fixture"
	expect_equal $status 0
	expect_json events -s 'map(.lock) | unique == ["fixture_mutex", "fixture_struct+0x40"]'
}

run_tests
