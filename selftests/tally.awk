# SPDX-License-Identifier: GPL-2.0-only
# Count the results in suite.sh's output. A program that fails without saying
# so, or prints fewer results than it planned, is a failure too.

function failure(what) {
	failed++
	print "FAILED: " place ": " what
}

/^# place / { place = substr($0, 9); passed_earlier = passed; skipped_earlier = skipped }
# The guest runs everything again. Its failures so far still stand.
/^# restart: / { passed = passed_earlier; skipped = skipped_earlier }
/^# begin / { program = $3; planned = -1; results = 0; failed_before = failed }
/^1\.\.[0-9]+/ { planned = substr($1, 4) + 0 }
/^ok / { results++; if (/# SKIP/) skipped++; else passed++ }
/^not ok / { results++; failure(program ": " $0) }
/^# end / && failed == failed_before && ($5 != 0 || results != planned) {
	failure(program ": status " $5 " after " results " of " planned " results")
}
/^Bail out! suite/ { failure($0) }

END {
	if (passed + failed == 0)
		failure("no test ran")
	printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
	exit failed > 0
}
