# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Independent readers of the output formats. Source this after lib.sh.

# shellcheck disable=SC2016 # Perl's variables
# csv_to_json FILE: an array of objects. Lines of differing lengths are an error.
csv_to_json() {
	perl -MText::CSV_XS=csv -MJSON::PP -e \
		'print encode_json(csv(in => $ARGV[0], headers => "auto", strict => 1, auto_diag => 2))' "$1"
}

pprof() {
	go tool pprof -symbolize=none "$@"
}

# pprof_total FILE contentions|delay [OPTION...]: the sum of the samples that pprof shows.
pprof_total() {
	local unit=()

	[ "$2" != delay ] || unit=(-unit=ns)
	pprof -top -nodefraction=0 -sample_index="$2" "${unit[@]}" "${@:3}" "$1" |
		sed -n 's/^Showing nodes accounting for \([0-9]*\).*/\1/p'
}

flamegraph() {
	perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl --countname=ns --minwidth=0 "$@"
}

# flamegraph_total SVG FRAME: the nanoseconds in the box of that name.
flamegraph_total() {
	grep -aF "<title>$2 (" "$1" | sed 's/.* (\([0-9,]*\) ns.*/\1/; s/,//g'
}

# expect_plain_text FILE: valid UTF-8 with no control character but the ends of lines.
expect_plain_text() {
	[ -s "$1" ] || fail "$1 is empty"
	iconv -f UTF-8 -t UTF-32 "$1" >/dev/null || fail "$1 is not UTF-8"
	! LC_ALL=C grep -naP '[\x00-\x1f\x7f]|\xc2[\x80-\x9f]' "$1" || fail "$1 holds controls"
}

# expect_nested FILE: no two slices on one thread of a Chrome trace overlap in part.
expect_nested() {
	# shellcheck disable=SC2016 # jq's variables
	expect_json "$1" '[.traceEvents[] | select(.ph == "X") | (.ts * 1000 | round) as $from |
			{pid, tid, $from, to: ($from + (.dur * 1000 | round))}] |
		group_by([.pid, .tid]) | all(sort_by([.from, -.to]) |
			reduce .[] as $slice ({ok: true, open: []};
				.open |= map(select(. > $slice.from)) |
				.ok = (.ok and all(.open[]; . >= $slice.to)) | .open += [$slice.to]) | .ok)'
}
