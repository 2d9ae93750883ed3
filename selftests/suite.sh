#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# suite.sh BUILD KSELFTEST guest|host [NAME...]: run one directory's tests, or
# those named, and pass on their TAP. In a guest each starts with a freshly
# loaded kontend.ko, and with the fixture module; tests in long/ run only by name.
set -uo pipefail
shopt -s nullglob

TOP=$(readlink -f "$(dirname "$0")/..")
BUILD=$1 KSELFTEST=$2 kind=$3
shift 3
# How many times longer than usual a test may wait for something.
SLOWDOWN=1
export TOP BUILD KSELFTEST SLOWDOWN
unset MODULES
# shellcheck source=selftests/cases.sh
. "$TOP/selftests/cases.sh"

sources=("$TOP/selftests/$kind"/*_test.{c,sh})
[ $# = 0 ] || sources+=("$TOP"/selftests/long/*_test.{c,sh})
if [ "$kind" = guest ]; then
	[ -n "${KONTEND_IN_GUEST:-}" ] || { echo "these tests load modules: use make check" >&2; exit 1; }
	MODULES=$BUILD/module/$(uname -r)
	export MODULES
	insmod "$MODULES/selftests/fixture/kontend_fixture.ko" || exit
	if [ -e /sys/kernel/debug/kmemleak ]; then
		SLOWDOWN=10
		# Now, since lockdown would refuse it later.
		exec 7>/sys/kernel/debug/kmemleak
		exec 8</sys/kernel/debug/kmemleak
	fi
fi

# run_one SECONDS PROGRAM [ARGUMENT...]
run_one() {
	local result=0

	[ "$kind" = host ] || insmod "$MODULES/kontend.ko" || return
	timeout -k 5 $(($1 * SLOWDOWN)) "${@:2}" </dev/null 7>&- 8<&- 2>&1 || result=$?
	[ "$kind" = host ] || [ ! -s /proc/kallsyms ] || umount /proc/kallsyms || return
	[ "$kind" = host ] || [ ! -d /sys/module/kontend ] || rmmod kontend || return
	return $result
}

# report NAME COMMAND...
report() {
	local start=$SECONDS

	echo "# begin $1"
	"${@:2}"
	echo "# end $1: status $? after $((SECONDS - start)) s"
}

# What the debug kernel has to say once the modules are gone. Its other checks warn by themselves.
verdict() {
	local leaks

	echo 1..2
	# It suspects only objects that are five seconds old, and unchanged since the last scan.
	echo scan >&7 && sleep 5 && echo scan >&7 && leaks=$(cat <&8) || return
	[ -z "$leaks" ] || printf '# %s\nnot ' "${leaks//$'\n'/$'\n'# }"
	echo 'ok 1 nothing leaked'
	grep -qE '^ debug_locks: +1$' /proc/lockdep_stats || printf 'not '
	echo 'ok 2 lockdep is still on'
}

# Lockdown cannot be undone, and no module of ours loads under it: that test goes last.
ordered=() last=()
for source in "${sources[@]}"; do
	case $source in
	*/lockdown_test.sh) last+=("$source") ;;
	*) ordered+=("$source") ;;
	esac
done

for source in "${ordered[@]}" "${last[@]}"; do
	path=${source#"$TOP/selftests/"}
	path=${path%_test.*} name=${path#*/}
	[[ $# = 0 || " $* " = *" $name "* ]] || continue
	program=("$source") seconds=240
	if [[ $source = *.c ]]; then
		mapfile -t program < <(echo "$BUILD/selftests/${path}_test" && harness_options "$source")
	fi
	[[ $path != long/* ]] || seconds=3600
	report "$name" run_one $seconds "${program[@]}"
done

[ "$kind" = guest ] || exit 0
rmmod kontend_fixture || exit
[ ! -e /proc/self/fd/7 ] || report debug_kernel verdict
