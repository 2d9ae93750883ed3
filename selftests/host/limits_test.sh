#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Each size on the command line is taken up to the limit that the manual states, and no further.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# A copy with no module beside it. An unknown option ends each line that gets so far.
setup() {
	cp "$BUILD/kontend" .
}

parse() {
	local status=0

	"$SCRATCH/kontend" "$@" --the-end >/dev/null 2>stderr || status=$?
	expect_equal "$status $(wc -l <stderr)" '2 1'
}

# limit SUBCOMMAND OPTION LAST-GOOD FIRST-BAD REGEX: the refusal must name the limit.
limit() {
	parse "$1" "$2" "$3"
	expect_match stderr 'no option --the-end'
	parse "$1" "$2" "$4"
	expect_match stderr "^kontend: $2.*$5"
}

# repeats SUBCOMMAND OPTION VALUE TIMES
repeats() {
	local words=()

	while ((${#words[@]} < $4)); do
		words+=("$2=$3")
	done
	parse "$1" "${words[@]}"
	expect_match stderr 'no option --the-end'
	parse "$1" "${words[@]}" "$2=$3"
	expect_match stderr "^kontend: $2.* $4 "
}

test_recorders() {
	limit record --table-size 256M 257M '256 MiB'
	limit record --table-size 32K 31K '32 KiB'
	limit record --ring-size 1G 1025M '1 GiB'
	limit record --depth 64 65 64
	limit record -p "$(seq -s, 64)" "$(seq -s, 65)" 64
	limit record --tid "$(seq -s, 64)" "$(seq -s, 65)" 64
	limit record -C 8191 0-99999999999 8192
	repeats record --lock name 16
	repeats record --caller name 16
}

test_periods_and_rows() {
	limit record --period 1s 1001ms '1 ?s'
	limit record --period 10ms 9ms '10 ?ms'
	limit counters --period 1h 61m '(1h|hour)'
	limit top --interval 100ms 99ms '100 ?ms'
	limit top --interval 1m 61s '(1m|60 ?s|minute)'
	limit stat -n 4294967295 4294967296 4294967295
}

test_triggers() {
	repeats record --trigger 'wait>1ms' 16
	limit record --before 1h 61m '(1h|hour)'
	limit record --after 1h 61m '(1h|hour)'
	limit record --keep 100000 100001 '100,?000'
	limit record --window-size 16G 17G '16 ?G'
	limit record --window-size 1M 1023K '1 ?M'
}

test_counters() {
	limit record --fast-period 1ms 999us '1 ?ms'
	limit record --sample-period 1h 61m '(1h|hour)'
	limit record --watch "$(seq -s, 256)" "$(seq -s, 257)" 256
}

run_tests
