#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Whole programs that use <kontend/trace.h>: building them, their environment, what they leave.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

programs=$BUILD/selftests/helpers/instrumented
PATH=$programs:$PATH
vocabulary=$TOP/selftests/helpers/instrumented/vocabulary.c
flags=(-Wall -Wextra -Wshadow -Werror -I"$TOP/userland/lib/include" -I"$TOP/uapi")
library=(-L"$BUILD" "-Wl,-rpath,$BUILD" -lkontend)

messages() {
	kontend dump --type message --json "$1" | jq -rs 'map(.text) | join(" ")'
}

# The ring file of examples/orders.c.
expect_orders() {
	kontend dump --last 1000 --json "$1" | jq -s . >events
	expect_json events 'length == 501 and .[-1].text == "took 100 orders, worth 58218 cents"
		and (.[-6:-1] | map(.type) == ["call", "priced", "return", "counter", "interval"])
		and .[-3].value == 100 and (.[0].thread | startswith("orders/"))'
	kontend timers --json "$1" >figures
	expect_json figures '.timers | map(.name) | sort == ["discount", "parse", "price"]'
	expect_json figures '.timers | all(.count == 100)'
}

test_c_example() {
	cc -O2 "${flags[@]}" -o orders "$TOP/userland/examples/orders.c" "${library[@]}"
	KONTEND_RING=ring ./orders >output 2>summary
	expect_equal "$(<output)" "58218 cents"
	expect_equal "$(grep -cP '^Events:\t100$' summary)" 3
	expect_orders ring
}

test_first_version_of_ring_files_opens() {
	expect_orders "$TOP/selftests/data/version-1.ring"
}

test_cxx_example_saves_labelled_profilers() {
	c++ -O1 "${flags[@]}" -o workers "$TOP/userland/examples/workers.cc" "${library[@]}"
	KONTEND_RING=ring ./workers 2>summary
	expect_match summary $'^Events:\t36$'
	kontend dump --type interval --last 100 --json ring | jq -s . >events
	expect_json events 'length == 40 and all(.name == "decode")'

	kontend report --json worker-1.kontend >report.json
	# shellcheck disable=SC2016 # jq's
	expect_json report.json --arg node "$(uname -n)" '.nodes | length == 1 and (.[0] |
		[.node, .worker_type, .tag, .worker] == [$node, "decoder", "example", 1])'
	expect_json report.json '.intervals | map(.name) | sort == ([range(20) | "frame \(.)"] | sort)'
	kontend export --format chrome worker-0.kontend worker-1.kontend >timeline
	expect_json timeline '[.traceEvents[] | select(.ph == "X")] | length == 40'
	expect_json timeline '[.traceEvents[] | select(.ph == "C") | .args[]] == [2, 2]'
}

test_a_large_default_profiler_is_saved_with_its_losses() {
	cc -O1 "${flags[@]}" -o save -x c - "${library[@]}" <<-'EOT'
		#include <kontend/trace.h>
		int main(void)
		{
			for (int i = 0; i < 30000; i++) {
				KONTEND_SCOPE(i % 2 ? "odd" : "even");
			}
			return kontend_profiler_save(NULL, "capture", "n\n1", NULL, "", -7);
		}
	EOT
	./save
	kontend report --json capture >report.json 2>/dev/null
	expect_json report.json '.nodes[0] | .node == "n\n1" and .worker == -7'
	expect_json report.json '.intervals | length == 2 and all(.count > 7000)'
	expect_json report.json '.lost_events + (.intervals | map(.count) | add) == 30000'
}

test_every_macro_in_each_language() {
	local compiler

	for compiler in 'cc -std=c99 -pedantic' 'c++ -xc++ -std=c++11 -pedantic' \
		'clang -std=c11 -O2' 'clang++ -xc++ -std=c++20'; do
		$compiler "${flags[@]}" -o vocabulary "$vocabulary" "${library[@]}"
		expect_equal "$(KONTEND_LEVEL=debug ./vocabulary 2>summary)" 8
		expect_equal "$(./vocabulary 2>summary)" 7
		expect_equal "$(grep -oP '^(\w+: .*|Events:\t\K.*)' summary | xargs)" \
			"idle: never used 0 loud: printed at exit 3 idle: never used 0"

		$compiler "${flags[@]}" -DKONTEND_DISABLE -o disabled "$vocabulary"
		expect_equal "$(./disabled 2>&1)" 0
	done
}

test_disabled_it_compiles_to_nothing() {
	cc -O2 "${flags[@]}" -DKONTEND_DISABLE -c -o disabled.o "$vocabulary"
	cc -O2 -c -o plain.o -x c - <<-'EOT'
		#include <stdio.h>
		int main(void) { printf("%d\n", 0); return 0; }
	EOT
	expect_equal "$(size disabled.o | cut -f1-3)" "$(size plain.o | cut -f1-3)"
}

test_formats_are_checked() {
	local define

	echo 'void f(void) { kontend_log("%s", 1); }' >wrong.c
	for define in -DUSUAL -DKONTEND_DISABLE; do
		expect_error 'Werror=format' \
			cc "${flags[@]}" $define -include kontend/trace.h -fsyntax-only wrong.c
	done
}

test_rings_survive_a_crash() {
	ulimit -c 0
	{ KONTEND_RING=ring steps one two abort three && fail "it did not crash"; } 2>/dev/null
	expect_equal "$(messages ring)" "one two abort"
}

test_fork_and_exec() {
	KONTEND_RING=forked steps one fork two three 2>summary
	expect_equal "$(messages forked) / $(messages forked.[0-9]*)" "one fork / two three"
	expect_equal "$(grep -cP '^Events:\t2$' summary)" 2

	KONTEND_RING=spawned "$programs/steps" one spawn two 2>/dev/null
	expect_equal "$(messages spawned) / $(messages spawned.[0-9]*)" "one spawn / two"

	KONTEND_RING=replaced "$programs/steps" one exec two 2>/dev/null
	expect_equal "$(messages replaced.old) / $(messages replaced)" "one exec / two"
}

test_bad_settings_are_named_and_harm_nothing() {
	echo precious >notes
	ln -s notes alias.ring
	KONTEND_RING=notes KONTEND_LEVEL=loud KONTEND_RING_SIZE=4x steps one 2>errors
	expect_match errors 'cannot keep rings in /.*/notes: it is not a ring file'
	expect_match errors 'ignoring KONTEND_LEVEL, which must be debug, info, important or off'
	expect_match errors 'ignoring KONTEND_RING_SIZE, which must be a size'
	expect_match errors $'^Events:\t1$'
	KONTEND_RING=alias.ring steps one 2>errors
	expect_match errors 'cannot keep rings in /.*/alias.ring: '
	KONTEND_RING=missing/ring steps one 2>errors
	expect_match errors 'missing/ring: No such file or directory'
	expect_equal "$(<notes)" precious
}

test_level_and_size_come_from_the_environment() {
	KONTEND_RING=off KONTEND_LEVEL=off steps one 2>/dev/null
	(($(stat -c %s off) < 65536)) || fail "it has a ring"
	KONTEND_RING=large KONTEND_RING_SIZE=3MiB steps one 2>/dev/null
	expect_equal $(($(stat -c %s large) >> 20)) 4
}

# The kernel treats a program whose effective id is not its real one as it does a setuid one.
test_setuid_programs_ignore_the_environment() {
	[ "$(id -u)" = 0 ] || skip "changing the real user id needs root"
	KONTEND_RING=ring setpriv --ruid 65534 steps one 2>summary
	expect_match summary $'^Events:\t1$'
	[ ! -e ring ] || fail "it wrote the file"
}

test_a_time_namespace_does_not_move_events() {
	local shifted=(unshare --map-root-user --time --monotonic 100000 --fork)

	"${shifted[@]}" true || skip "cannot create a time namespace"
	KONTEND_RING=1 steps before 2>/dev/null
	KONTEND_RING=2 "${shifted[@]}" steps inside 2>/dev/null
	KONTEND_RING=3 steps after 2>/dev/null
	for ring in 1 2 3; do kontend dump --json $ring; done | jq -s . >events
	expect_json events 'sort_by(.time_ns) | map(.text) == ["before", "inside", "after"]'
}

test_an_unloaded_library_keeps_its_timers_and_names() {
	KONTEND_RING=ring loader "$programs/plugin.so" >output 2>summary
	expect_equal "$(xargs <output)" "unloaded unloaded unloaded"
	expect_equal "$(head -3 summary | xargs)" \
		"plugin: of a library that is gone Events: 3 Total: 3 ms"
	kontend dump --json ring | jq -s . >events
	expect_json events 'length == 6 and all(.name == "run_plugin")'

	loader "$programs/static_plugin.so" >output 2>summary
	expect_equal "$(xargs <output)" "unloaded unloaded unloaded"
	expect_equal "$(grep -cP '^Events:\t1$' summary)" 3
}

test_the_malloc_thread_lets_the_process_end() {
	KONTEND_MALLOC=1 timeout 20 steps pthread_exit 2>summary
	expect_match summary $'^Events:\t1$'
}

# Without address randomization, which ThreadSanitizer cannot bear on newer kernels.
expect_no_races() {
	TSAN_OPTIONS=halt_on_error=1 setarch -R "$1" >log 2>&1 || fail "$(head -60 log)"
	expect_match log '^# PASSED: '
}

test_thread_sanitizer_in_the_library() {
	expect_no_races tsan_library
}

test_thread_sanitizer_in_the_program_alone() {
	expect_no_races tsan_program
}

run_tests
