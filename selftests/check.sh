#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# check.sh BUILD "PLACE..." [NAME...]: install and build what the places' tests need, run them
# all or those named, and count the results. With no place, it takes those of "make check".
set -uo pipefail
shopt -s extglob
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=selftests/places.sh
. "$here/places.sh"
# shellcheck source=selftests/cases.sh
. "$here/cases.sh"
# shellcheck source=selftests/tools/common.sh
. "$here/tools/common.sh"

build=$1 places=${2:-$CHECK_PLACES}
shift 2
wanted=$*
results=$build/results
# A guest takes a while to boot, so each gets about this many seconds of tests.
SHARD_WEIGHT=200

# A test that is asked for by name runs whole.
export SLOW=${SLOW:-${wanted:+too}}
[[ ${SLOW:=no} = @(no|too|only) ]] || die "SLOW is no, too or only"

# A job is "WEIGHT|LABEL|RULE|RUN-OPTIONS|NAME...", without options if it runs on the host.
jobs=() planned='' package_lists=(build docs guest check)
declare -A modules_for=()
[ "$SLOW" = no ] || package_lists+=(slow)

needs() {
	package_lists+=("$@")
}

# These two hold for the rest of the place.
forbid_skips() {
	rule=no-skips
}

needs_only_the_fixture() {
	modules=fixture
}

# weigh DIRECTORY-PATTERN NAME...: a line of "WEIGHT NAME" for each that is to run.
weigh() {
	local name source

	for name in "${@:2}"; do
		source=$(compgen -G "$here/$1/${name}_test.@(c|sh)") || die "there is no test '$name'"
		if [[ -z $wanted || " $wanted " = *" $name "* ]] && has_cases "$source"; then
			echo "${WEIGHT[$name]:-$DEFAULT_WEIGHT} $name"
		fi
	done
}

# plan_jobs LABEL "RUN-OPTIONS" DIRECTORY-PATTERN NAME...: each program, the longest first, goes
# to the shard that has least so far.
plan_jobs() {
	local weighed weight name count index lightest loads=() shards=()

	weighed=$(weigh "${@:3}") || exit
	[ -n "$weighed" ] || return
	count=$(awk -v most=$SHARD_WEIGHT '{ sum += $1 } END { print int(sum / most) + 1 }' <<<"$weighed")
	while read -r weight name; do
		lightest=0
		for ((index = 1; index < count; index++)); do
			((${loads[index]:-0} >= ${loads[lightest]:-0})) || lightest=$index
		done
		((loads[lightest] += weight))
		shards[lightest]+=" $name"
		planned+=" $name"
	done < <(sort -rns <<<"$weighed")
	for index in "${!shards[@]}"; do
		jobs+=("${loads[index]}|$1.$((index + 1))|$rule|$2|${shards[index]}")
	done
}

# on_host LABEL DIRECTORY NAME...
on_host() {
	plan_jobs "$1" '' "${@:2}" || true
}

# in_guests LABEL "-k KERNEL RUN-OPTIONS" NAME...
in_guests() {
	local kernel

	read -r _ kernel _ <<<"$2"
	plan_jobs "$1" "$2 -s" '@(guest|long)' "${@:3}" || return 0
	[ "${modules_for[$kernel]:-}" = fixtures ] || modules_for[$kernel]=$modules
}

prepare() {
	local kernel dir

	"$here/tools/deps.sh" "${package_lists[@]}" || return
	kselftest=$("$here/tools/fetch-source.sh")/tools/testing/selftests || return
	# Two of the host's tests use modules, in a guest and a build of their own.
	[[ $SLOW = no || "$planned " != *\ @(dump_on_oops|module_build)\ * ]] || modules_for[6.12]=fixtures
	for kernel in "${!modules_for[@]}"; do
		dir=$("$here/tools/fetch-kernel.sh" "$kernel") || return
		say "building the modules for $kernel"
		"$here/tools/build-module.sh" "$dir/build" "$build" "${modules_for[$kernel]}" || return
	done
	say "building the command and the tests"
	make -s -C "$here/.." O="$build" selftests || return
	[[ "$planned " != *" saved_inputs "* ]] ||
		make -s -j"$(nproc)" -C "$here/fuzz" BUILD="$build" REPLAY=1 || return
	[[ "$planned " != *" runtimes "* ]] ||
		make -s -j"$(nproc)" -C "$here/long/runtimes" BUILD="$build" || return
	[[ "$planned " != *" hunts "* ]] || make -s -C "$here/long/hunts" BUILD="$build" || return
	[ -z "${modules_for[arm64]:-}" ] || "$here/tools/build-arm64.sh" "$build"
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
		echo "# boot"
		"$here/vm/run.sh" -t "${GUEST_SECONDS:-1800}" "${options[@]}" -o "$out" \
			env CASES="${CASES:-}" SLOW="$SLOW" LONG_SCALE="${LONG_SCALE:-100}" \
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
	local label rule options words names start=$SECONDS

	IFS='|' read -r _ label rule options words <<<"$1"
	read -ra names <<<"$words"
	rm -rf "${results:?}/$label"
	mkdir "$results/$label"
	{
		echo "# place $label $rule"
		if [ -n "$options" ]; then
			run_guest "$label" "$options" "${names[@]}"
		else
			"$here/suite.sh" "$build" "$kselftest" host "${names[@]}" ||
				echo "Bail out! suite failed on the host"
		fi
		echo "# $label took $((SECONDS - start)) s"
	} >"$results/$label/log" 2>&1
	flock "$results" cat "$results/$label/log"
}

# The plan comes first, so that a job that leaves no output is missed.
run_jobs() {
	local running=0 job

	printf '%s\n' "${jobs[@]}" | awk -F'|' '{ print "# plan " $2 $5 }'
	while read -r job; do
		((running++ < ${JOBS_AT_ONCE:-$(nproc)})) || wait -n
		run_job "$job" </dev/null &
	done < <(printf '%s\n' "${jobs[@]}" | sort -rns)
	wait
}

mkdir -p "$results"
rm -f "$results/log"
for place in $places; do
	rule='' modules=fixtures
	plan_place "$place" || exit
done
for name in $wanted; do
	[[ "$planned " = *" $name "* ]] || die "no test '$name' runs in $places; see selftests/places.sh"
done
[ ${#jobs[@]} != 0 ] || die "no test is to run in $places"

prepare || die "no test ran, since the build failed"
say "built in $SECONDS s; running ${#jobs[@]} jobs, each of which prints when it is done"
run_jobs | tee "$results/log"
awk -f "$here/tally.awk" "$results/log"
