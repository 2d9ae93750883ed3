#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What people read: the ranked table, its histograms, and trace's lines. The answers
# are those at the top of helpers/make_capture.c.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/formats_lib.sh
. "$TOP/selftests/formats_lib.sh"

export TZ=UTC

setup() {
	make_capture plain
	make_capture -d -l -u lossy
	make_capture -H -u hostile
}

test_the_table_leads_with_the_answer() {
	kontend report ../plain >out
	expect_equal "$(head -n 1 out)" \
		'10.0 s on 4 CPUs: 22.5 ms spinning (<0.1% of CPU time), 630 ms blocked, nothing dropped'
	expect_equal "$(sed -n 4p out | xargs)" 'WAIT SHARE COUNT P50 P99 MAX TYPE LOCK CALLER'
	expect_equal "$(sed -n 6p out | xargs)" \
		'100 ms 15% 20 5.00 ms 5.00 ms 5.00 ms mutex cgroup_mutex cgroup_lock'
	expect_match out ' 1,000 .* dentry.d_lockref \(2 locks\)  dput$'
	expect_match out ' \(in net_rx_action\) +net_rx_action$'
	expect_match out '^\(in f\): '
	expect_match out '^10 waits ended without the lock'
	! grep -E 'blind|unfinished|more row| $' out || fail 'a note does not apply'
}

test_columns_line_up_around_wide_characters() {
	make_capture -n 锁锁锁锁 wide
	kontend report ../plain wide --by node,caller -n all | sed -n '4,12p' |
		sed 's/[^ ]*$//' >out
	expect_equal "$(grep -c 锁 out)" 4
	expect_equal "$(while IFS= read -r line; do
		LC_ALL=C.UTF-8 wc -L <<<"$line"
	done <out | sort -u | wc -l)" 1
}

test_every_loss_is_told() {
	kontend report ../lossy -n 1 >out
	expect_match out ', 30 waits \(30.0 ms\) dropped, 10 missed, 100 events lost, 1 unfinished$'
	expect_match out '^Partly blind: .*spinlock'
	expect_match out '^3 more rows with 55[23] ms \(15%\)'
	expect_match out '^ +3.00 s +1  mutex  cgroup_mutex  cgroup_lock  db/101  db-flush/102 \(asleep'
}

test_keys_carry_their_details() {
	kontend report ../plain --by holder,cgroup --sort spin >out
	expect_match out ' MAX +SPIN  TYPE '
	expect_match out ' 20.0 ms  mutex +db/101 \(running, in /system.slice/db.service\) '
	expect_match out ' /kubepods/web \(pod shop/web-0\)$'
	expect_match out ' spinlock +unknown '
	kontend report ../plain --by address >out
	expect_equal "$(grep -cE ' 500 .* 0xffff8881[0-9a-f]{8} dentry.d_lockref$' out)" 2
	kontend report ../plain --by stack -n 1 >out
	expect_equal "$(sed -n 6,9p out | xargs)" 'vm_mmap_pgoff ksys_mmap_pgoff do_syscall_64 main [db]'
}

test_histograms_hold_every_wait() {
	kontend report ../plain --histogram -n 1 >out
	# Ten waits each of 1, 2, ... 10 ms, between powers of two.
	expect_equal "$(awk -F'|' 'NF == 3 { print $3 + 0 }' out | xargs)" '10 10 20 40 20'
	expect_match out ' 4.19 ms - 8.39 ms \|#{30}\| +40 +40%$'
	kontend report ../plain --histogram --json >out
	expect_json out '.rows | all(.count == (.histogram | map(.count) | add)) and
		(.[1].histogram | length == 1 and .[0].from_ns <= 5e6 and .[0].below_ns > 5e6)'
}

test_no_contention_is_said_in_words() {
	kontend report ../plain --type semaphore >out
	expect_match out '^No wait passed the filters'
	! grep WAIT out || fail 'titles with no rows'
}

test_titles_are_bold_only_on_a_willing_terminal() {
	TERM=xterm NO_COLOR='' script -qec 'kontend report ../plain' /dev/null >out
	expect_match out $'\e\\[1m +WAIT'
	TERM=xterm NO_COLOR=1 script -qec 'kontend report ../plain' /dev/null >out
	! grep $'\e\\[1m' out || fail 'NO_COLOR was ignored'
}

test_event_lines() {
	print_events ../lossy >out
	expect_equal "$(head -n 2 out | xargs)" \
		'TIME CPU WAIT THREAD TYPE LOCK CALLER 03:00:00.001000 0 2.00 us web/201 spinlock dentry.d_lockref dput'
	expect_equal "$(wc -l <out)" $((1 + 1070 + 1 + 1 + 10 + 1))
	expect_equal "$(grep -c 'cgroup_lock  behind db/101 (running.*  failed (EINTR)$' out)" 10
	expect_match out '^03:00:02.999999 +0 +\*\*\* 100 events lost'
	expect_match out '^03:00:10.000000 .* 3.00 s  db/101 .*  unfinished$'
	! grep ffff8881 out || fail 'an address is shown'
	print_events ../plain stacks >out
	expect_equal "$(sed -n 3,6p out | xargs)" 'dput path_put vfs_statx do_syscall_64'
}

test_event_lines_tell_what_was_not_seen() {
	make_capture -d blind
	print_events blind >out
	expect_equal "$(grep -c '^\*\*\* 1 wait missed' out)" 10
	expect_equal "$(grep -c '^\*\*\* Partly blind' out)" 1
	print_events blind json >out
	expect_json out -s 'map(select(.record == "unseen")) | (map(.missed) | add) == 10 and
		all(.blind == ["spinlocks"])'
}

test_csv_adds_up_and_admits_its_gaps() {
	make_capture -d blind
	kontend report blind --csv --by type -n 1 >out 2>stderr
	expect_equal "$(awk -F, 'NR > 1 { sum += $3 } END { print sum }' out)" 682500000
	expect_match out ',omitted,$'
	expect_match stderr 'Partly blind'
	kontend export blind --format folded >out 2>stderr
	expect_match stderr 'Missed waits'
}

test_event_lines_in_json() {
	print_events ../plain json >out
	expect_equal "$(wc -l <out)" 1170
	expect_json out -s '(map(.wait_ns) | add) == 652500000 and (map(.spin_ns) | add) == 22500000 and
		all(has("address") | not)'
	expect_json out -s '.[0] | [.record, .time_ns, .tid, .lock, .stack[1]] ==
		["wait", 1000001000000, 201, "dentry.d_lockref", "path_put"]'
	print_events ../lossy json >out
	expect_json out -s 'map(select(.record | IN("wait", "unseen") | not) | [.record, .count // .elapsed_ns]) ==
		[["loss", 100], ["unfinished", 3e9]]'
}

test_hostile_names_stay_text() {
	local keys=lock,address,caller,stack,thread,process,cgroup,holder,node style

	# Longer names are not to wrap.
	local -x COLUMNS=10000
	kontend report ../hostile --by $keys >out
	expect_plain_text out
	grep -qF '=cmd()cgroup_mutex"q'\'' \,;\x0a</script><b>\x1b[31m\x1b]0;x\x07\x09\xff\xc0\xaf' out
	expect_equal "$(wc -l <out)" "$(make_capture -u - | kontend report - --by $keys | wc -l)"
	for style in stacks json; do
		print_events ../hostile $style >out
		expect_plain_text out
	done
	expect_json out -s 'length == 1171'
}

run_tests
