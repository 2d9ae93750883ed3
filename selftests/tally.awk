# SPDX-License-Identifier: GPL-2.0-only
# Count the results in check.sh's log. These fail too: a program that was planned and never
# ended, one that fails without saying so or prints fewer results than it planned, and a skip in
# a place that forbids them.

function failure(what) {
	failed++
	print "FAILED: " place ": " what
}

/^# plan / { for (i = 4; i <= NF; i++) unfinished[$3 " " $i] }
/^# place / { place = $3; no_skips = $4 == "no-skips" }
/^# boot$/ { passed_earlier = passed; skipped_earlier = skipped }
# The guest runs everything again. Its failures so far still stand.
/^# restart: / { passed = passed_earlier; skipped = skipped_earlier }
/^# begin / { program = $3; planned = -1; results = 0; failed_before = failed }
/^1\.\.[0-9]+/ { planned = substr($1, 4) + 0 }
/^ok / {
	results++
	if (!/# SKIP/)
		passed++
	else if (no_skips)
		failure(program ": nothing may be skipped here: " $0)
	else
		skipped++
}
/^not ok / { results++; failure(program ": " $0) }
/^# end / {
	delete unfinished[place " " program]
	if (failed == failed_before && ($5 != 0 || results != planned))
		failure(program ": status " $5 " after " results " of " planned " results")
}
/^Bail out! suite/ { failure($0) }

END {
	for (name in unfinished) {
		split(name, words)
		place = words[1]
		failure(words[2] ": did not run to its end")
	}
	if (passed + failed == 0)
		failure("no test ran")
	printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
	exit failed > 0
}
