# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests in shell: source this, define functions named test_*, and end with
# run_tests. Each runs under "set -e" in a fresh directory; a setup function, if
# there is one, runs once before them. CASES is a pattern that picks some.
# Those named slow_test_* run only as SLOW says: see cases.sh.

# suite.sh sets these.
: "${TOP:?run tests through make check}" "${BUILD:?}" "${KSELFTEST:?}"
# shellcheck disable=SC1091 # the kernel's
. "$KSELFTEST/kselftest/ktap_helpers.sh"
# shellcheck source=selftests/cases.sh
. "$TOP/selftests/cases.sh"

PATH=$BUILD:$BUILD/selftests/helpers:$PATH
# In a guest, starting a program is slow enough to hold up what is waited for.
POLL_SECONDS=0.05
[ -z "${MODULES:-}" ] || POLL_SECONDS=0.2

fail() {
	echo "$*" >&2
	exit 1
}

# skip REASON. The file tells this from a command that failed with the same status.
skip() {
	echo "$*" | tee "$SCRATCH/skipped"
	exit "$KSFT_SKIP"
}

expect_equal() {
	[ "$1" = "$2" ] || fail "expected '$2', got '$1'"
}

# expect_match FILE REGEX
expect_match() {
	grep -qaE -- "$2" "$1" || fail "nothing matches '$2' in: $(head -c 3000 "$1")"
}

# page_data EXPORT-ARGUMENT...: the JSON in the HTML page.
page_data() {
	kontend export -f html "$@" | sed -n '/id="report">/,/<\/script>/ { s/.*id="report">//; s/<\/script>//; p }'
}

# expect_json FILE [JQ-OPTION...] EXPRESSION: the expression must be true.
expect_json() {
	local file=$1
	shift
	jq -e "$@" "$file" >/dev/null || fail "not true: ${*: -1}; in: $(head -c 3000 "$file")"
}

# expect_error REGEX COMMAND...: it must fail, not crash, and say so on standard error.
expect_error() {
	local pattern=$1 status=0
	shift
	"$@" >/dev/null 2>stderr || status=$?
	((status > 0 && status < 128)) || fail "'$*' exited with $status"
	expect_match stderr "$pattern"
}

# wait_until COMMAND...: retry for up to 20 seconds, or longer on a slow kernel.
wait_until() {
	local deadline=$((SECONDS + 20 * ${SLOWDOWN:-1}))
	until "$@"; do
		((SECONDS < deadline)) || fail "never happened: $*"
		sleep "$POLL_SECONDS"
	done
}

# load_module [PARAMETER=VALUE...]: in a guest, load kontend.ko afresh.
load_module() {
	unload_module
	insmod "${MODULES:?modules load only in a guest}/kontend.ko" "$@"
}

unload_module() {
	[ ! -d /sys/module/kontend ] || [ -z "${MODULES:-}" ] || rmmod kontend
}

# Reading this file takes ftrace's lock, so it also shows that nobody is stuck with that.
expect_nothing_hooked() {
	! grep -v '^never_called\|\[kontend]\|^\s' /sys/kernel/tracing/enabled_functions ||
		fail 'these functions are still hooked'
}

# In a guest, for tests that need no module's symbols but the fixture's. Emulated, the kernel
# takes a second to print its symbols for each measurement, so lay a copy over the file.
# suite.sh removes it.
copy_kallsyms() {
	local copy
	copy=/run/vm/kallsyms.$(</sys/module/kontend_fixture/sections/.text)

	[ -e "$copy" ] || LC_ALL=C grep -v -e ' __pfx_' -e '\[kontend]' /proc/kallsyms >"$copy"
	mount --bind "$copy" /proc/kallsyms
}

# without_debug_files COMMAND...: emulated, reading the C library's holds kontend up for seconds.
without_debug_files() {
	# shellcheck disable=SC2016 # the inner shell expands it
	unshare --mount sh -c '[ ! -d $0 ] || mount -t tmpfs none $0; exec "$@"' /usr/lib/debug "$@"
}

# In a guest: does the kernel have PREEMPT_RT?
is_rt() {
	[[ $(</proc/sys/kernel/version) = *PREEMPT_RT* ]]
}

export BTF=/sys/kernel/btf/vmlinux

need_btf() {
	[ -e $BTF ] || skip 'this kernel has no BTF to name members by'
}

# The type of a struct mutex, and the mode of a duel in which a writer waits for an rwsem.
# With PREEMPT_RT the one is an rt-mutex, and a writer behind a writer waits for one too.
export MUTEX=mutex RWSEM_HOLDER=asleep
[ -z "${MODULES:-}" ] || ! is_rt || MUTEX=rt-mutex RWSEM_HOLDER=reading

# For jq. Now and then a duel also waits for the spinlock inside its sleeping lock, which has the
# same caller, and can have the same name and address. This leaves those rows or events out.
export NOT_INNER_SPINLOCK='select(.type != "spinlock" or .lock == "fixture_free_lock")'

# array_lock INDEX: the name of one of the fixture's array of mutexes, other than the first.
array_lock() {
	printf 'fixture_array+%#x' $(($1 * $(</sys/module/kontend_fixture/parameters/mutex_bytes)))
}

# In a guest: waits for a lock in a slab object come at full rate, until the case ends.
start_flood() {
	nice -n 19 contend pass slab -n 1000000000 >/dev/null &
}

# start_deadlock SCENE: sets program. Its threads' ids go to the file "ids".
start_deadlock() {
	deadlock "$1" >ids &
	# shellcheck disable=SC2034 # for the caller
	program=$!
	wait_until test -e stuck
}

end_jobs() {
	local pids
	pids=$(jobs -p)
	# shellcheck disable=SC2086 # one word each
	[ -z "$pids" ] || kill -KILL $pids 2>/dev/null || true
	wait 2>/dev/null
}

run_tests() {
	local names name status lines

	mapfile -t names < <(compgen -A function | grep -E "^$(case_prefix)test_" | grep -E "${CASES:-.}")
	SCRATCH=$(mktemp -d)
	trap 'rm -rf "$SCRATCH"' EXIT
	ktap_print_header
	ktap_set_plan ${#names[@]}
	if declare -F setup >/dev/null; then
		(set -e; cd "$SCRATCH"; setup)
		status=$?
		[ $status = 0 ] || ktap_exit_fail_msg "setup failed"
	fi
	mkdir -p "${names[@]/#/$SCRATCH/}" "$SCRATCH"
	for name in "${names[@]}"; do
		(
			set -eEo pipefail
			trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
			trap end_jobs EXIT
			cd "$SCRATCH/$name"
			"$name"
		) >"$SCRATCH/$name.log" 2>&1
		status=$?
		mapfile -t lines <"$SCRATCH/$name.log"
		[ ${#lines[@]} = 0 ] || printf '# %s\n' "${lines[@]}"
		if [ $status = 0 ]; then
			ktap_test_pass "${name/test_/}"
		elif [[ $status = "$KSFT_SKIP" && -e $SCRATCH/skipped ]]; then
			ktap_test_skip "${name/test_/}"
			rm "$SCRATCH/skipped"
		else
			ktap_test_fail "${name/test_/}"
		fi
	done
	ktap_finished
}
