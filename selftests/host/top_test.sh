#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kontend top on captures, under tmux. helpers/make_capture.c gives the answers.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/terminal.sh
. "$TOP/selftests/terminal.sh"

setup() {
	make_capture plain
	make_capture -d -l -u lossy
	make_capture -H -u hostile
	make_capture -r -e 20000 large
}

# open_top COLUMNS LINES ARGUMENTS
open_top() {
	open_terminal "$1" "$2" "kontend top $3"
	expect_screen 'q quit'
}

test_shows_the_ranking_in_80_by_24() {
	open_top 80 24 ../plain
	expect_screen '^10.0 s on 4 CPUs: 22.5 ms spinning.*630 ms blocked,[ |]nothing[ |]dropped'
	expect_screen '550 ms +84% +100 [^|]* rwsem:W +mm.mmap_lock +vm_mmap_pgoff\|.*cgroup_mutex.*dput'
	press q
	expect_end 0
}

# scene LINE...: ten seconds on one machine, as the file "capture".
scene() {
	printf '%s\n' sleeps 'node db' "$@" 'period 10000000' | script_capture >capture
}

# The screen has all the words of the report's answer on "capture".
expect_answer() {
	local words

	words=$(kontend report --json capture | jq -r '.explanation | [.text // empty, .locks[].text[]] | join(" ")')
	expect_screen 'q quit'
	[[ -n $words && $(tr -s '\n ' ' ' <screen) = *"$words"* ]] || fail "'$words' is not in: $(<screen)"
}

test_the_answer_follows_many_rows() {
	local i rows=()

	for ((i = 10; i < 40; i++)); do
		rows+=("wait 102 0 $((100 - i)) lock_$i mutex")
	done
	scene "${rows[@]}" 'object /var/log/app.log' 'held throttled vfs_write /batch' \
		'wait 101 0 900000 inode.i_rwsem rwsem:W 812' 'watched 200000 700000 500000'
	open_top 80 24 capture
	expect_answer
	expect_screen 'CALLER\|.*lock_10.*behind t812/812.*watch was armed for 500 ms, between 200 ms and 700 ms'
	press End
	expect_screen 'lock_24.*lock_39[^|]*\|Enter open'
}

test_a_long_answer_has_a_page() {
	local lock rows=()

	for lock in a b c d e; do
		rows+=('held io commit' "wait 101 0 900000 lock_$lock mutex 201")
	done
	scene "${rows[@]}"
	open_top 80 20 capture
	expect_screen 'lock_a: .*Press a for the whole answer'
	press a
	expect_screen 'Esc back'
	expect_answer
}

test_a_row_says_when_it_does_not_matter() {
	scene 'wait 101 0 500 log mutex 201'
	open_top 80 24 capture
	expect_answer
	press Enter
	expect_screen 'too small to matter.*log: t101/101.*Holders'
}

test_no_rows_are_no_all_clear() {
	open_top 80 24 '--lock absent ../plain'
	expect_screen 'No wait passed the filters. That says nothing'
}

test_only_a_long_wait_for_a_lock_is_an_alarm() {
	scene 'waiter 101 9995000 log mutex 201' 'waiter 102 0 nap sleep'
	open_top 80 24 capture
	expect_screen '2 unfinished'
	! shows Unfinished: || fail "$(<screen)"
}

test_long_names_stay_readable() {
	scene 'wait 101 0 900000 address_space.i_mmap_rwsem_of_a_long_name rwsem:W' \
		'wait 102 0 100 /srv/a/path/that/is/too/long/for/any/window/of/eighty/columns/db.lock file-lock'
	open_top 80 24 capture
	expect_screen 'rwsem:W +address_space.i_mmap_rwsem_of_a_long_name +fault\|[^|]* /srv/a/path[^|]*\.\.\.[^|]*/db.lock '
}

test_a_number_of_locks_gives_way_to_their_name() {
	open_terminal 55 24 'kontend top ../plain'
	expect_screen 'dentry.d_lockref \(2\) +dput'
}

test_sorts() {
	open_top 80 24 ../plain
	press s
	expect_screen 'sorted by count.*dput.*vm_mmap_pgoff.*net_rx_action.*cgroup_lock'
	press S S
	expect_screen 'sorted by blocked.*BLOCKED.*vm_mmap_pgoff.*80.0 ms +mutex'
}

test_regroups() {
	open_top 100 24 ../plain
	press g
	expect_screen 'by lock, sorted.* LOCK\|'
	press g g
	expect_screen 'by process,.*550 ms[^|]*db/100'
	press b cgroup,thread Enter
	expect_screen 'CGROUP +THREAD.*db.service +db/101'
	press b colour Enter
	expect_screen "by cgroup,thread,.*colour"
	press q
	expect_end 0
	! shows colour || fail "the message was shown twice"
}

test_filters() {
	open_top 80 24 ../plain
	press / 'SPIN dpux'
	expect_screen 'No row matches'
	press BSpace t Enter
	expect_screen '1 of 4 rows.*CALLER\|[^|]*dput\|\|'
	press Escape
	expect_screen '\|4 rows.*mm.mmap_lock'
}

test_enter_opens_a_lock() {
	open_top 80 24 ../plain
	press Down Enter
	expect_screen 'mutex  cgroup_mutex  cgroup_lock.*10 did not get the lock'
	expect_screen 'cgroup_mutex: web/201 lost 100 ms in cgroup_lock.\|  100% was behind db/101.*WAIT'
	expect_screen 'Holders\| +100 ms +100% +20 waits +db/101 \(running.*Waiters\| +100 ms[^|]* web/201'
	press End
	expect_screen "Waiters' stacks\|[^|]*20 waits\| +cgroup_lock.*Length of waits.* 20 "
	press Escape
	expect_screen 'Enter open'
}

test_a_lock_has_its_holders_stacks() {
	printf '%s\n' 'node db' 'held io commit,@save' 'wait 101 0 50000 log mutex 201' 'period 100000' |
		script_capture >blamed
	open_top 100 50 blamed
	press Enter
	expect_screen "in commit \(from save\), waiting for I/O.*Holders' stacks\|[^|]*1 wait\| +commit\| +save"
}

test_helps() {
	open_top 80 24 ../plain
	press '?'
	expect_screen 'Keys.*Enter +open a row.*q +quit'
	press p
	expect_screen 'A capture does not change'
}

test_shows_losses_and_unfinished_waits() {
	open_top 80 24 ../lossy
	expect_screen '30[ |]waits[ |].*dropped,[ |]10[ |]missed.*Partly blind.*mm.mmap_lock'
	expect_screen 'Unfinished: db/101 waits for mutex cgroup_mutex.*behind.*for 3.00 s.*sorted by'
	press w
	expect_screen '\|db/101 waits for mutex cgroup_mutex.*\| +cgroup_lock'
}

test_time_without_a_count_is_explained() {
	scene 'held io' 'waiter 101 0 log mutex 201'
	open_top 80 40 capture
	press Enter
	expect_screen "Holders\|[^|]*not ended +t201/201.*Holders' stacks\|[^|]*not ended +unknown"
	! shows 'Length of waits' || fail "$(<screen)"
}

test_scrolls() {
	local last

	last=$(kontend report --by caller --json ../large | jq -r '.rows[-1].caller')
	open_top 80 24 '--by caller ../large'
	press NPage End
	expect_screen " $last\\|Enter open"
	press Enter
	expect_screen "  $last\\|.*Holders"
}

test_survives_resizing() {
	local size

	open_top 80 24 ../lossy
	for size in '1 1' '12 3' '30 8'; do
		terminal resize-window -x "${size% *}" -y "${size#* }"
		press Enter NPage Left a End Left '?' End Left / x BSpace Enter End
	done
	terminal resize-window -x 160 -y 40
	expect_screen 'P50 +P99 +MAX.*dentry.d_lockref \(2 locks\) +dput'
	terminal resize-window -x 60 -y 20
	expect_screen '(COUNT|SHARE|WAIT) +TYPE'
	press q
	expect_end 0
}

test_hostile_names_stay_text() {
	local ending='\\x0a</script><b>\\x1b\[31m\\x1b\]0;x\\x07\\x09\\xff'

	open_top 250 50 ../hostile
	expect_screen "rwsem:W +=cmd\\(\\)mm.mmap_lock[^|]*$ending"
	press Enter
	expect_screen "Holders\\|[^|]*$ending.*Waiters\\|[^|]*$ending.*Waiters' stacks\\|[^|]*\\|[^|]*$ending"
	press w
	expect_screen "\\|=cmd\\(\\)db[^|]*${ending}[^|]*waits for"
	[ "$(terminal display -p '#{pane_title}')" != x ] || fail "a name set the title"
}

has_colour() {
	terminal capture-pane -pe | grep -aE $'\e''\[([0-9;]*;)?[34][0-8][;m]' >colours
}

test_has_colour() {
	open_terminal 80 24 'env -u NO_COLOR kontend top ../lossy'
	wait_until has_colour
}

test_respects_no_color() {
	NO_COLOR=1 open_top 80 24 ../lossy
	! has_colour || fail "$(<colours)"
}

test_signals_restore_the_terminal() {
	local signal

	for signal in INT TERM HUP QUIT; do
		(
			mkdir $signal && cd $signal
			open_top 80 24 ../../plain
			kill -$signal "$(<pid)"
			expect_end 0
		)
	done
}

test_reads_a_pipe() {
	open_top 80 24 '- < <(cat ../plain)'
	press s
	expect_screen 'sorted by count.*dput'
}

test_refuses_a_terminal_that_cannot_draw() {
	open_terminal 120 24 'env TERM=dumb kontend top ../plain'
	expect_end 1
	expect_screen "cannot draw on a terminal of type 'dumb'"
}

test_refuses_bad_usage() {
	expect_error "needs a terminal.*kontend report" kontend top ../plain
	expect_error "for the running machine" kontend top --interval 2 ../plain
	expect_error "not from 100ms to 1m" kontend top --interval 1ms ../plain
}

run_tests
