#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# lint.sh BUILD [FILE...]: run every linter on these files, or on all. Any finding fails.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
# shellcheck source=selftests/tools/common.sh
. selftests/tools/common.sh

build=$1
shift
source=$(selftests/tools/fetch-source.sh) || exit
files=$(git ls-files -co --exclude-standard -- "$@")
kernel_code="^(module$(find selftests -name Kbuild -printf '|%h'))/"
native=selftests/bench/native
failed=()

# check NAME PATTERN COMMAND...: run COMMAND on the files that match PATTERN.
check() {
	local name=$1 pattern=$2
	shift 2
	echo "lint: $name"
	{ grep -P "$pattern" <<<"$files" || true; } | xargs -r -n"${BATCH:-4}" -P"$(nproc)" "$@" || failed+=("$name")
}

read -ra cflags < <(make -s -C userland O="$build" print-cflags)
# The analyzer would follow both outcomes of each of a test's expectations, so a failure ends the path.
cflags+=("'-DTH_LOG_STREAM=(__builtin_trap(), stderr)'")
cflags+=(-Iselftests -isystem "$source/tools/testing/selftests")

# check_tidy NAME PATTERN FLAGS: the analyzer keeps state from one file to the next, and then
# reports faults that are not there, so each file gets a run.
check_tidy() {
	BATCH=1 check "$1" "$2" bash -o pipefail -c \
		"clang-tidy --quiet \"\$@\" -- $3 2>&1 | { grep -v 'warnings\\? generated' || true; }" tidy
}

check clang-format '\.(c|h|cc)$' clang-format --dry-run -Werror
check checkpatch "^(?!module/compat.h|selftests/fixture/locks.c)$kernel_code.*\\.[ch]\$|^uapi/(?!shared/lock_types.h)" "$source/scripts/checkpatch.pl" -f
check "checkpatch (a macro that adds a parameter)" '^module/compat.h' \
	"$source/scripts/checkpatch.pl" -f --ignore SPACING
check "checkpatch (a list that macros expand)" '^uapi/shared/lock_types.h' \
	"$source/scripts/checkpatch.pl" -f --ignore COMPLEX_MACRO,MACRO_ARG_UNUSED
check "checkpatch (locks that tests deadlock on)" '^selftests/fixture/locks.c' \
	"$source/scripts/checkpatch.pl" -f --ignore LOCKDEP
# Applications lack the kernel's helpers that these messages recommend.
no_helpers=PREFER_DEFINED_ATTRIBUTE_MACRO,PREFER_KERNEL_TYPES,STRCPY,STRNCPY,SSCANF_TO_KSTRTO
stubs=userland/lib/include/kontend/trace.h
check "checkpatch (userland)" "^(?!${kernel_code#^}|uapi/|$stubs|$native/kernel.h).*\\.[ch]\$" \
	"$source/scripts/checkpatch.pl" -f --ignore $no_helpers
check "checkpatch (macros that KONTEND_DISABLE turns into stubs)" "^$stubs" \
	"$source/scripts/checkpatch.pl" -f --ignore $no_helpers,MACRO_ARG_UNUSED,COMPLEX_MACRO,MACRO_WITH_FLOW_CONTROL
check "checkpatch (stand-ins for the kernel's own macros and types)" "^$native/kernel.h" \
	"$source/scripts/checkpatch.pl" -f \
	--ignore $no_helpers,MACRO_ARG_UNUSED,IS_ENABLED_CONFIG,VOLATILE,DATA_RACE,MEMORY_BARRIER,NEW_TYPEDEFS
check_tidy clang-tidy "^(?!${kernel_code#^}|$native/).*\\.c\$" "${cflags[*]}"
check_tidy "clang-tidy (the module's code in user space)" "^$native/.*\\.c\$" \
	"$(make -s -C $native BUILD="$build" print-cflags)"
check shellcheck '\.sh$|^\.ci/run$|^selftests/vm/(init|supervise|boot-systemd)$' shellcheck -x

if grep -qE "$kernel_code" <<<"$files"; then
	echo "lint: sparse and W=1"
	for kernel in 6.1 6.12; do
		selftests/tools/build-module.sh "$(selftests/tools/fetch-kernel.sh $kernel)/build" \
			"$build/lint" lint || failed+=("sparse and W=1 on $kernel")
	done
fi

[ ${#failed[@]} = 0 ] || die "findings from: ${failed[*]}"
