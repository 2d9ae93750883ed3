#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# check.sh BUILD "PLACE..." [NAME...]: run all tests, or those named, and count the results.
#
# Most tests keep only one core busy, so they are dealt out to jobs that run side by side.
# Those that say "Runs alone" in their first lines come afterwards, one job at a time.
set -uo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=selftests/places.sh
. "$here/places.sh"

build=$1 places=$2
shift 2
wanted=$*
kselftest=$("$here/tools/fetch-source.sh")/tools/testing/selftests || exit
results=$build/results
# A job is "LABEL|RUN-OPTIONS|NAME...", without options if it runs on the host.
together=() alone=()
SHARDS=2

# plan_jobs LABEL "RUN-OPTIONS" DIRECTORY-PATTERN NAME...
plan_jobs() {
	local label=$1 options=$2 directories=$3 name source shards=() lonely='' dealt=0 index

	for name in "${@:4}"; do
		[[ -z $wanted || " $wanted " = *" $name "* ]] || continue
		[[ -n $wanted${EVERY_TEST:-} || " $NOT_IN_CHECK " != *" $name "* ]] || continue
		source=$(compgen -G "$here/$directories/${name}_test.*") || continue
		if head "$source" | grep -q 'Runs alone'; then
			lonely+=" $name"
		else
			shards[dealt++ % SHARDS]+=" $name"
		fi
	done
	for index in "${!shards[@]}"; do
		together+=("$label.$((index + 1))|${options:+$options -s}|${shards[index]}")
	done
	[ -z "$lonely" ] || alone+=("$label.alone|$options|$lonely")
}

on_host() {
	plan_jobs host '' host "$@"
}

in_guests() {
	plan_jobs "$1" "$2" '@(guest|long)' "${@:3}"
}

# run_guest LABEL "RUN-OPTIONS" NAME...: if a test kills the guest, the rest get a new one.
run_guest() {
	local label=$1 options programs=$build out names=("${@:3}") left boots=0

	read -ra options <<<"$2"
	[[ $2 != *arm64* ]] || programs=$build/arm64
	while :; do
		out=$results/$label
		((boots++ == 0)) || out+=/again-$boots
		mkdir -p "$out"
		echo "# place $label"
		"$here/vm/run.sh" -t "${GUEST_SECONDS:-1800}" "${options[@]}" -o "$out" \
			env CASES="${CASES:-}" LONG_SCALE="${LONG_SCALE:-100}" \
			"$here/suite.sh" "$programs" "$kselftest" guest "${names[@]}" 2>&1 |
			tee "$out/output" && return
		printf '\nBail out! suite failed on %s\n' "$label"
		mapfile -t left < <(printf '%s\n' "${names[@]}" |
			grep -vxFf <(sed -n 's/^# begin //p' "$out/output"))
		((${#left[@]} > 0 && ${#left[@]} < ${#names[@]})) || return
		names=("${left[@]}")
	done
}

# Its output comes all at once, when it is done.
run_job() {
	local label options words names start=$SECONDS

	IFS='|' read -r label options words <<<"$1"
	read -ra names <<<"$words"
	rm -rf "${results:?}/$label"
	mkdir "$results/$label"
	{
		if [ -n "$options" ]; then
			run_guest "$label" "$options" "${names[@]}"
		else
			echo "# place $label"
			"$here/suite.sh" "$build" "$kselftest" host "${names[@]}" ||
				echo "Bail out! suite failed on the host"
		fi
		echo "# $label took $((SECONDS - start)) s"
	} >"$results/$label/log" 2>&1
	flock "$results" cat "$results/$label/log"
}

# run_jobs AT-ONCE JOB...
run_jobs() {
	local running=0 job

	for job in "${@:2}"; do
		((running++ < $1)) || wait -n
		run_job "$job" &
	done
	wait
}

shopt -s extglob
# The host's jobs are the shortest, so they fill the gap at the end.
for place in ${places/host/} $(grep -ow host <<<"$places"); do
	plan_place "$place" || exit
done

mkdir -p "$results"
{
	run_jobs "$(nproc)" "${together[@]}"
	run_jobs 1 "${alone[@]}"
} | tee "$results/log"
awk -f "$here/tally.awk" "$results/log"
