# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of top: a terminal in a tmux of the test's own. Source it after lib.sh.

terminal() {
	LC_ALL=C.UTF-8 tmux -S "$PWD/tmux.socket" "$@"
}

# open_terminal COLUMNS LINES COMMAND: the command's process id goes to the file "pid",
# and its status to "status". "before" and "after" get the terminal's modes.
open_terminal() {
	cat >session <<-EOT
		stty -g >before
		echo the shell was here
		bash -c 'echo \$\$ >pid; exec $3'
		status=\$?
		stty -g >after
		echo \$status >status
		exec sleep 240
	EOT
	rm -f status
	terminal -f /dev/null new-session -d -x "$1" -y "$2" 'bash session'
	trap 'terminal kill-server; end_jobs' EXIT
}

press() {
	terminal send-keys "$@"
}

# shows REGEX: is it on the screen, whose lines are joined by "|"?
shows() {
	terminal capture-pane -p >screen
	tr '\n' '|' <screen | grep -qaE -- "$1"
}

expect_screen() {
	(wait_until shows "$1") || fail "$(<screen)"
}

# The command ends with this status, and leaves the terminal as it was.
expect_end() {
	wait_until test -s status
	expect_equal "$(<status)" "$1"
	expect_equal "$(<after)" "$(<before)"
	expect_screen '^the shell was here'
	expect_equal "$(terminal display -p '#{alternate_on} #{cursor_flag}')" '0 1'
}
