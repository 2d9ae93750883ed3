#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# --user-locks lets any program run, and names those whose locks it cannot see.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/unprivileged.sh
. "$TOP/selftests/unprivileged.sh"

setup() {
	# shellcheck disable=SC2119 # it needs no helper
	share_programs
	# It waits once, and ends with its input.
	cat >waits.c <<-EOT
		#include <errno.h>
		#include <pthread.h>
		#include <stdio.h>
		static pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;
		static void *wait_once(void *result) {
			*(int *)result = pthread_mutex_timedlock(&the_lock, &(struct timespec){ 0 });
			return NULL;
		}
		#ifdef OWN_DEFAULTS
		const char *__asan_default_options(void) { return "detect_leaks=0"; }
		#endif
		int main(void) {
			pthread_spinlock_t spinlock;
			pthread_t thread;
			int result = 0;
			pthread_spin_init(&spinlock, 0);
			pthread_spin_lock(&spinlock);
			pthread_mutex_lock(&the_lock);
			pthread_create(&thread, NULL, wait_once, &result);
			pthread_join(thread, NULL);
			pthread_mutex_unlock(&the_lock);
			getchar();
			return result != ETIMEDOUT;
		}
	EOT
}

# measure SCRIPT: the script must succeed and write no errors. Leaves report.json and errors.
measure() {
	kontend stat --user-locks --json -o report.json --force -- sh -ec "exec 2>own; $1" 2>errors ||
		fail "$(cat own errors)"
	expect_equal "$(<own)" ""
}

# expect_unseen REGEX: one program is named, like this, and the report is no all-clear.
expect_unseen() {
	expect_equal "$(grep -c 'cannot see' errors)" 1
	expect_match errors "$1.*, so --user-locks cannot see"
	expect_json report.json '.blind | index("application")'
}

expect_seen() {
	expect_json report.json '.blind == ["kernel"] and [.rows[].lock] == ["the_lock"]'
}

test_musl() {
	musl-gcc -o small ../waits.c
	measure './small </dev/null; ./small </dev/null'
	expect_unseen 'small is built for another C library'
	kontend stat --user-locks -- ./small </dev/null >table
	LD_PRELOAD=$BUILD/libkontend-pthread.so ./small </dev/null 2>errors
	expect_match errors 'small is built for another C library.*cannot see'
}

test_address_sanitizer() {
	gcc -fsanitize=address -o checked ../waits.c
	measure 'ASAN_OPTIONS=detect_leaks=0 ./checked </dev/null'
	expect_seen
	gcc -fsanitize=address -DOWN_DEFAULTS -o checked ../waits.c
	measure './checked </dev/null'
	expect_seen
}

test_thread_sanitizer() {
	gcc -fsanitize=thread -o checked ../waits.c
	measure 'setarch -R ./checked </dev/null'
	expect_unseen 'checked is built with ThreadSanitizer'
}

slow_test_sanitizers_of_clang() {
	local sanitizer

	for sanitizer in thread memory; do
		clang -fsanitize=$sanitizer -o checked ../waits.c
		measure 'setarch -R ./checked </dev/null'
		expect_unseen 'checked is built with'
	done
	clang -fsanitize=address -DOWN_DEFAULTS -o checked ../waits.c
	measure 'setarch -R ./checked </dev/null'
	expect_seen
}

# measure_until_named PROGRAM: as a script's child, which lasts until kontend has spoken of it.
measure_until_named() {
	: >errors
	wait_until grep -q 'cannot see' errors | measure "$1; true"
}

test_static_child() {
	gcc -static -o alone ../waits.c
	measure_until_named ./alone
	expect_unseen 'alone is statically linked'
}

test_32_bit_child() {
	[ "$(uname -m)" = x86_64 ] || skip "the program is for x86"
	# It calls read() and exit().
	gcc -m32 -nostdlib -static -x assembler -o narrow - <<-'EOT'
		.globl _start
		_start: mov $3, %eax; xor %ebx, %ebx; mov %esp, %ecx; mov $1, %edx; int $0x80
		mov $1, %eax; int $0x80
	EOT
	measure_until_named ./narrow
	expect_unseen 'narrow is built for another word size'
}

run_tests
