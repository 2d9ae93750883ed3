#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Build the benchmark's peer, once, and print its path. Debian's own perf is
# built without the BPF programs that "perf lock contention -b" needs.
set -euo pipefail
# shellcheck source=selftests/tools/common.sh
. "$(dirname "$0")/common.sh"

source=$("$(dirname "$0")/fetch-source.sh")
dir=$CACHE/perf

lock_cache perf
if [ ! -x "$dir/perf" ]; then
	say "building perf, which takes a few minutes"
	mkdir -p "$dir"
	env -u MAKEFLAGS -u MAKELEVEL make -C "$source/tools/perf" O="$dir" -j"$(nproc)" perf \
		BUILD_BPF_SKEL=1 WERROR=0 NO_JEVENTS=1 NO_LIBPYTHON=1 NO_LIBPERL=1 NO_SLANG=1 \
		NO_JVMTI=1 NO_LIBLLVM=1 NO_SHELLCHECK=1 >"$dir/log" 2>&1 ||
		die "perf did not build; see $dir/log"
fi
echo "$dir/perf"
