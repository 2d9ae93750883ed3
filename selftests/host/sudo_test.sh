#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Who owns the files that are written under sudo.
# shellcheck disable=SC2016 # inner shells expand these
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

setup() {
	printf '%s\n' 'node db' 'wait 101 1000 4000 journal mutex 201' 'period 10000' |
		script_capture >device.kontend
}

# Go to a directory of the user 4001, who has run sudo.
go_home() {
	if ((EUID)) || ! chown 4001 . 2>/dev/null; then
		skip 'only root can give files away'
	fi
	export SUDO_UID=4001 SUDO_GID=4002 REPLAY=$SCRATCH/device.kontend
}

# expect_owner OWNER FILE [OPTION...]: of a report that is written there.
expect_owner() {
	kontend report "$REPLAY" -o "${@:2}"
	expect_equal "$2 $(stat -c %u:%g "$2")" "$2 $1"
}

test_every_kind_of_file_belongs_to_the_user() {
	go_home
	kontend_replay record -d 1ms -o capture 2>/dev/null
	kontend_replay record --trigger signal -o hit -- sh -c 'kill -USR1 $PPID' 2>/dev/null
	kontend_replay metrics -o metrics
	kontend export capture -o page.html
	expect_equal "$(stat -c %u:%g ./* | uniq -c | xargs)" '4 4001:4002'
	expect_equal "$(stat -c %a capture)" 600
}

test_keep_counts_the_files_of_that_user_and_of_no_other() {
	go_home
	install -o 4003 "$REPLAY" hit-20000101-000000.000.kontend
	install -o 4001 "$REPLAY" hit-20000102-000000.000.kontend
	kontend_replay record --trigger signal --keep 1 -o hit -- sh -c 'kill -USR1 $PPID' 2>/dev/null
	expect_equal "$(echo hit-2000*)" hit-20000101-000000.000.kontend
}

test_only_where_the_user_could_have_made_it() {
	go_home
	mkdir -m 755 roots
	mkdir -m 1777 public
	install -d -m 2775 -g 4002 team
	install -d -m 775 -g 4005 other-team
	ln -s roots link
	expect_owner 0:0 roots/file
	expect_owner 0:0 link/other-file
	expect_owner 0:0 other-team/file
	expect_owner 4001:4002 public/file
	expect_owner 4001:4002 team/file
}

test_what_was_somebody_elses_is_not_given_away() {
	go_home
	echo precious | tee roots users target >/dev/null
	chown 4001 users
	ln -s target link
	chown -h 4001 link
	expect_owner 0:0 roots --force
	expect_owner 4001:4002 users --force
	expect_owner 4001:4002 link --force
	expect_equal "$(stat -c %u target) $(<target)" '0 precious'
	kontend report "$REPLAY" -o /dev/fd/3 3>opened
	expect_equal "$(stat -c %u opened)" 0
}

test_variables_that_hold_no_id_are_ignored() {
	go_home
	SUDO_UID=4001x expect_owner 0:0 first
	SUDO_UID=4294971297 expect_owner 0:0 second
	SUDO_GID='' expect_owner 0:0 third
}

run_tests
