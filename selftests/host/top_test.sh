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
	expect_screen 'mutex  cgroup_mutex  cgroup_lock.*10 did not get the lock.*Histogram.* 20 '
	expect_screen 'cgroup_mutex: web/201 lost 100 ms in cgroup_lock.\|  100% was behind db/101.*Histogram'
	expect_screen 'Holders\| +100 ms +100% +20 waits +db/101 \(running'
	press End
	expect_screen 'Waiters\| +100 ms[^|]* web/201.*Stacks\|[^|]*20 waits\| +cgroup_lock'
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
	expect_screen '1 unfinished, longest 3.00 s: db/101 waits for mutex cgroup_mutex'
	press w
	expect_screen '\|db/101 waits for mutex cgroup_mutex.*\| +cgroup_lock'
}

test_scrolls() {
	local last

	last=$(kontend report --by caller --json ../large | jq -r '.rows[-1].caller')
	open_top 80 24 '--by caller ../large'
	press NPage End
	expect_screen " $last\\|Enter open"
	press Enter
	expect_screen "  $last\\|.*Histogram"
}

test_survives_resizing() {
	local size

	open_top 80 24 ../lossy
	for size in '1 1' '12 3' '30 8'; do
		terminal resize-window -x "${size% *}" -y "${size#* }"
		press Enter NPage Left '?' End Left / x BSpace Enter End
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
	expect_screen "Holders\\|[^|]*$ending.*Waiters\\|[^|]*$ending.*Stacks\\|[^|]*\\|[^|]*$ending"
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
