#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Runs the commands that the README and the manual show, in each page's order, as root. Each must
# succeed, and print the column titles of the sample output under it. The hunts have their own test.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/terminal.sh
. "$TOP/selftests/terminal.sh"

# The program gets all of a page's arguments, but ends sooner than the page lets it.
kontend() {
	local status=0 word words=()

	case " $* " in
	*' -- '*)
		for word; do
			[ "$word" != -- ] || words+=(-d 500ms)
			words+=("$word")
		done
		command kontend "${words[@]}"
		;;
	' stat '* | ' record '* | ' trace '* | ' counters '*)
		command kontend "$@" -- sh -c 'contend duel rwsem:W -n 5 >/dev/null'
		;;
	' top '*)
		open_terminal 100 30 "kontend $*"
		expect_screen CPU
		press q
		expect_end 0
		terminal kill-server
		trap end_jobs EXIT
		;;
	*' --fail-above '*)
		# The two captures are alike, so either verdict is right.
		command kontend "$@" || status=$?
		[[ $status = [03] ]]
		;;
	*) command kontend "$@" ;;
	esac
}

flamegraph.pl() {
	perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl "$@"
}

# examples PAGE: a line "run COMMAND" for each command, and "titles TEXT" for a table's heading.
examples() {
	awk '/^```/ { fence = fence ? "" : $0; next }
		fence == "```sh" { sub(/ +#.*/, ""); sub(/^sudo (build\/)?/, ""); print "run", $0 }
		sub(/^    [#$] /, "") || (fence && sub(/^# /, "")) { print "run", $0 }
		/^ +[A-Z][A-Z0-9\/\047 ]*  [A-Z\047 ]+$/ { $1 = $1; print "titles", $0 }' "$1"
}

why_not_run() {
	case $1 in
	make*) echo "it builds or tests the tree; host/manual checks that the target exists" ;;
	apt-get* | dnf*) echo "a guest has no network; the place 'packages' installs the packages" ;;
	systemctl*) echo "this guest has no systemd; the place 'services' starts the units" ;;
	*) return 1 ;;
	esac
}

run_page() {
	local verb line reason background='' retry=()

	while read -r -u 3 verb line; do
		if [ "$verb" = titles ]; then
			tr -s ' ' <output | grep -F " $line" >/dev/null || fail "no '$line' in: $(<output)"
		elif reason=$(why_not_run "$line"); then
			echo "not run: $line: $reason"
		elif [[ $line = *'&' ]]; then
			# The commands after it succeed once it is ready.
			echo "$line"
			eval "exec $line"
			background=$! retry=(wait_until)
		else
			echo "$line"
			"${retry[@]}" eval "$line" >output
		fi
	done 3< <(examples "$1")
	[ -z "$background" ] || { kill "$background" && wait "$background"; }
}

# check_page PAGE: with the files and the running program that the examples assume.
check_page() {
	unload_module
	# The first steps start without the module. Later ones are quicker if it stays.
	# shellcheck disable=SC2119 # no parameters
	[[ $1 = */@(README.md|installing.rst) ]] || load_module
	ln -s "$BUILD/selftests/helpers/server" "$MODULES/module/example/kontend_example.ko" .
	ln -s "$BUILD" build
	./server &
	HOME=$PWD run_page "$1"
	[ ! -d /sys/module/kontend_example ] || rmmod kontend_example
}

setup() {
	mkdir -p /var/lib/prometheus/node-exporter
	copy_kallsyms
}

test_readme() {
	check_page "$TOP/README.md"
}

for page in "$TOP"/Documentation/*.rst; do
	name=$(basename "$page" .rst)
	if [[ $name != @(changelog|hunting|performance) && $(examples "$page") = *'run kontend '* ]]; then
		eval "test_${name//-/_}() { check_page ${page@Q}; }"
	fi
done
run_tests
