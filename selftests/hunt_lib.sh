# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The steps of a hunt. Source this after lib.sh. A hunt defines work_done, which prints how many
# requests its workload has served so far.

export WORKLOADS=$TOP/selftests/long/hunts

# begin_hunt NAME: the transcript and the captures are kept in the guest's results, under NAME.
begin_hunt() {
	KEPT=/run/vm/out/$1
	mkdir -p "$KEPT"
	: >"$KEPT/transcript"
	unload_module
}

# show COMMAND...: run it as a user would. The file "said" gets its output with each sentence of
# the answer on one line.
show() {
	echo "# $*" | tee -a "$KEPT/transcript"
	"$@" 2>&1 | tee -a "$KEPT/transcript" | tee printed
	sed -z 's/\n    \([^ ]\)/ \1/g' printed >said
}

is_working() {
	(($(work_done) > 0))
}

# record_work NAME: record NAME.kontend. NAME.rate gets the requests a second meanwhile.
record_work() {
	local start=${EPOCHREALTIME/./} first

	first=$(work_done)
	show kontend record -o "$1.kontend" -d 5
	echo $((($(work_done) - first) * 1000000 / (${EPOCHREALTIME/./} - start))) >"$1.rate"
	echo "The workload served $(<"$1.rate") requests a second." | tee -a "$KEPT/transcript"
	cp "$1.kontend" "$KEPT"
}

# expect_fall TYPE LOCK-REGEX: diff has the waiting for those locks fall by three quarters or more.
expect_fall() {
	kontend diff --json before.kontend after.kontend >diff.json
	# shellcheck disable=SC2016 # jq expands these
	expect_json diff.json --arg type "$1" --arg lock "$2" '
		[.rows[] | select((.type | startswith($type)) and (.lock // "" | test($lock)))] |
		length > 0 and (map(.after.wait_ns_per_second) | add) * 4 < (map(.before.wait_ns_per_second) | add)'
}

# expect_gain FACTOR: the workload serves at least so many times as much.
expect_gain() {
	(($(<after.rate) > $1 * $(<before.rate))) || fail "the workload gained less than $1 times"
}

# expect_as_in_manual NAME: the hunt ran the commands that the manual shows under its label.
expect_as_in_manual() {
	local times='s/trigger-[0-9.-]*/trigger-/' line

	sed -n "/^\.\. _hunt-$1:/,/^\.\. _/s/^    \(# kontend \)/\1/p" "$TOP/Documentation/hunting.rst" |
		sed "$times" >shown
	expect_match shown 'kontend diff'
	sed "$times" "$KEPT/transcript" >ran
	while read -r line; do
		grep -qxF "$line" ran || fail "the hunt did not run: $line"
	done <shown
}

end_job() {
	kill "$1"
	wait "$1" || :
}
