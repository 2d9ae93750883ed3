#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The command line. Everything here ends before the device is touched.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# refused REGEX ARGUMENT...: status 2, one line on standard error, and no output.
refused() {
	local pattern=$1 status=0
	shift
	kontend "$@" >stdout 2>stderr || status=$?
	expect_equal "$*: $status $(wc -l <stderr) $(wc -c <stdout)" "$*: 2 1 0"
	expect_match stderr "^kontend: .*$pattern"
}

# A copy with no module beside it, so that no mistake here can load the one just built.
setup() {
	cp "$BUILD/kontend" .
}
kontend() {
	"$SCRATCH/kontend" "$@"
}

test_help_lists_every_subcommand() {
	local name names

	kontend --help >help
	kontend </dev/null | cmp - help
	mapfile -t names < <(sed -n 's/^  \([a-z]*\) .*/\1/p' help)
	expect_equal "${#names[@]}" "$(cat "$TOP"/userland/cli/*.c | grep -c '^REGISTER_COMMAND')"
	for name in "${names[@]}"; do
		kontend "$name" --help >"$name.help"
		kontend help "$name" | cmp - "$name.help"
		expect_match "$name.help" "^Usage: kontend $name"
	done
	kontend --version >version
	expect_match version '^kontend [0-9]+\.[0-9]+\.[0-9]+$'
}

test_help_offers_only_keys_that_are_taken() {
	local pair name key

	for pair in enable:interval flush:interval diff:address; do
		name=${pair%:*} key=${pair#*:}
		kontend "$name" --help | grep -A1 -e '^ *--by KEY' >keys
		expect_match keys 'lock, .*thread,'
		! grep -w "$key" keys || fail "$name offers $key"
		refused "--by $key" "$name" --by "lock,$key"
	done
	kontend report --help >help
	expect_match help 'lock, address, type, caller, stack, thread,$'
	expect_match help ' process, cgroup, cpu, holder, node, interval,$'
	expect_match help ' comm, holder-caller, holder-stack,$'
	expect_match help ' holder-interval, object$'
}

test_bad_words() {
	refused "no subcommand 'stats'" stats
	refused 'name a subcommand before -d' -d 1
	refused 'stat has no option --since' stat --since 3
	refused 'stat has no option --dur' stat --dur 1
	refused 'stat has no option -z' stat --json -z
	refused 'flush has no option --lock' flush --lock x
	refused '-d needs a value' stat -d
	refused '--by needs a value' stat --by
	refused '--json takes no value' stat --json=1
	refused '-p has an empty value' stat -p ''
	refused "unexpected 'make'; to run a command, put -- before it" stat make
	refused 'no command follows' stat --
	refused "unexpected 'x'" status -- x
	refused 'exclude each other' stat --json --csv
}

test_bad_values() {
	refused '--by.*locks.*caller' stat --by locks
	refused '--sort.*p99' stat --sort slowest
	refused '--type.*rwsem' trace --type latch
	refused "-n: '0'" stat -n 0
	refused "--rows: '-1'" stat --rows=-1
	refused "-p: '12x'" stat -p 12x
	refused "-p: '4294967297'" stat -p 4294967297
	refused "--tid: '1,,2'" stat --tid 1,,2
	refused 'at most 64' stat -p "$(seq -s, 65)"
	refused "-C: '3-1'" stat -C 3-1
	refused "-C: '8192'" stat -C 8192
	refused "-C: '0,'" stat -C 0,
	refused '-d.*soon' stat -d soon
	refused 'no time at all' stat -d 0
	refused '--min-wait' stat --min-wait 5
	refused '1 to 64' stat --depth 65
	refused '32 KiB to 256 MiB' stat --table-size 1k
	refused 'to 1 GiB' trace --ring-size 5G
	refused 'cgroup' stat --cgroup no/such/cgroup
	refused 'cgroup' enable --cgroup "$PWD"
	refused 'one cgroup' stat --cgroup a --cgroup b
	refused 'only for --infer-holders' stat --ring-size 1M
	refused 'with -o FILE' record
	refused '10ms to 1s' record -o x --period 2s
	refused 'need events' record -o x --no-events --infer-holders
	[ ! -e x ]
}

test_messages_keep_arguments_as_text() {
	refused '\\x1b\[2J\\x0a' $'\e[2J\n'
}

test_write_errors_fail() {
	if kontend --help >/dev/full 2>stderr; then fail 'a full disk went unnoticed'; fi
	expect_match stderr 'No space left'
	if kontend --help >&- 2>stderr; then fail 'a closed output went unnoticed'; fi
	expect_match stderr 'cannot write standard output'
}

run_tests
