#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# One command is held up just as it unloads the module, while another wants to keep it.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# race "UNLOADER'S ARGUMENTS" KEEPER'S-ARGUMENT...
race() {
	local unloader tracer keeper
	read -ra unloader <<<"$1"

	load_module autoloaded=1
	strace -qq -o calls -e trace=delete_module -e inject=delete_module:delay_enter=100s \
		kontend "${unloader[@]}" >/dev/null 2>&1 &
	tracer=$!
	wait_until grep -qs delete_module calls
	kontend "${@:2}" &
	keeper=$!
	wait_until blocked_or_gone $keeper
	disown $tracer
	kill -KILL $tracer
	wait $keeper
	wait_until all_gone
}

blocked_or_gone() {
	grep -q -- "-> FLOCK .* $1 " /proc/locks || ! kill -0 "$1" 2>/dev/null
}

all_gone() {
	! pgrep -x kontend --runstates R,S,D,t >/dev/null
}

test_enable_survives_the_last_user() {
	race status enable
	kontend status --json >json
	expect_json json '.loaded and .recorders == 1 and (.autoloaded | not)'
}

test_load_survives_unload() {
	race unload load
	expect_equal "$(</sys/module/kontend/parameters/autoloaded)" N
}

run_tests
