#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A real oops and then a panic, in a guest that is booted to die.
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# The lines of the console's dump number N, without the times.
dump_number() {
	tr -d '\r' <out/console | sed -n 's/^\[[^]]*\] kontend: \(-[0-9.]* \)\?//p' |
		awk -v wanted="$1" '/^the last/ { number++ } number == wanted'
}

slow_test_the_last_events_reach_the_console() {
	local kernel=6.12 modules

	modules=$BUILD/module/$(<"$("$TOP/selftests/tools/fetch-kernel.sh" $kernel)/release")/selftests/annotated
	cat >crash <<-EOT
		set -e
		echo 0 >/proc/sys/kernel/panic_on_oops
		insmod $modules/../../kontend.ko dump_on_oops=1 dump_events=20 resident_ring_kb=16 \
			resident_min_wait_ns=100000000000
		insmod $modules/kontend_annotated.ko
		taskset -p 2 \$\$
		echo flood 1000 >/proc/kontend_annotated
		taskset -p 1 \$\$
		echo vocabulary 1 >/proc/kontend_annotated
		taskset -p 2 \$\$
		(echo oops 8 >/proc/kontend_annotated) || :
		echo flood 30 >/proc/kontend_annotated
		echo c >/proc/sysrq-trigger
	EOT
	expect_error 'stopped without a result' \
		"$TOP/selftests/vm/run.sh" -k "$kernel" -s -t 200 -o out bash "$PWD/crash"
	expect_match out/console 'RIP: .*annotated_oops'

	dump_number 1 | sed -E 's/ tid [1-9][0-9]* / tid T /; s/scope [0-9]+ ns/scope N ns/; s/ $//' >first
	diff - first <<-'EOT'
		the last 20 events, oldest first; times are seconds before now
		cpu 1 tid T #995 message 4 4444
		cpu 1 tid T #996 message 3 333
		cpu 1 tid T #997 message 2 22
		cpu 1 tid T #998 message 1 1
		cpu 1 tid T #999 message 0
		cpu 0 tid T #0 call annotated_vocabulary
		cpu 0 tid T #1 message copied 42
		cpu 0 tid T #2 message list ff
		cpu 0 tid T #3 packet a\x00b
		cpu 0 tid T #4 copied key 18446744073709551615 data 7
		cpu 0 tid T #5 call leave_early
		cpu 0 tid T #6 interval scope N ns
		cpu 0 tid T #7 return leave_early
		cpu 0 tid T #8 interval explicit 2500 ns
		cpu 0 tid T #9 counter balance = 5
		cpu 0 tid T #10 counter balance = -7
		cpu 0 tid T #11 counter balance = 0
		cpu 0 tid 0 #12 message interrupt
		cpu 0 tid T #13 return annotated_vocabulary
		cpu 1 tid T #1000 message last words\x0a\x1b[2J
		end of events
	EOT

	# Recording went on after the oops.
	expect_equal "$(dump_number 2 | awk '$6 == "message" { print $7 }' | xargs)" "$(seq -s ' ' 19 -1 0)"
}

run_tests
