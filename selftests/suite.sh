#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# suite.sh BUILD KSELFTEST guest|host [NAME...]: run one directory's tests, or
# those named, and pass on their TAP. In a guest each starts with a freshly
# loaded kontend.ko, and with the fixture module.
set -uo pipefail

TOP=$(readlink -f "$(dirname "$0")/..")
BUILD=$1 KSELFTEST=$2 kind=$3
shift 3
export TOP BUILD KSELFTEST
unset MODULES

if [ "$kind" = guest ]; then
	[ -n "${KONTEND_IN_GUEST:-}" ] || { echo "these tests load modules: use make check" >&2; exit 1; }
	MODULES=$BUILD/module/$(uname -r)
	export MODULES
	insmod "$MODULES/selftests/fixture/kontend_fixture.ko" || exit
fi

run_one() {
	local result=0

	[ "$kind" = host ] || insmod "$MODULES/kontend.ko" || return
	timeout -k 5 240 "$1" </dev/null 2>&1 || result=$?
	[ "$kind" = host ] || [ ! -d /sys/module/kontend ] || rmmod kontend || return
	return $result
}

# Lockdown cannot be undone, and no module of ours loads under it: that test goes last.
sources=()
for source in "$TOP/selftests/$kind"/*_test.{c,sh}; do
	[[ $source = */lockdown_test.sh ]] || sources+=("$source")
done

for source in "${sources[@]}" "$TOP/selftests/$kind/lockdown_test.sh"; do
	name=$(basename "${source%_test.*}")
	[[ -e $source && ($# = 0 || " $* " = *" $name "*) ]] || continue
	program=$source
	[[ $source = *.sh ]] || program=$BUILD/selftests/$kind/${name}_test
	start=$SECONDS
	echo "# begin $name"
	run_one "$program"
	echo "# end $name: status $? after $((SECONDS - start)) s"
done
[ "$kind" = host ] || rmmod kontend_fixture
