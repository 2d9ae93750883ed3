#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kontend metrics, serve and status while threads are stuck, and when a lock turns hot.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/serve_lib.sh
. "$TOP/selftests/serve_lib.sh"

in_fixture() {
	[[ $(<"/proc/$1/stat") = *") "[SD]* && $(<"/proc/$1/stack") = *fixture* ]]
}

# Three threads get stuck behind the holder, whose id this sets.
begin_stall() {
	contend take 0 -u 200000000 -m asleep >/dev/null &
	holder=$!
	wait_until in_fixture $holder
	for _ in 1 2 3; do
		contend take 0 -u 1 >/dev/null &
		wait_until in_fixture $!
	done
}

# of FILE NAME: the mutexes' figure.
of() {
	value "$1" "$2{type=\"$MUTEX\"}"
}

stall_is_over() {
	kontend metrics >after
	[ "$(of after open_waits)" = 0 ]
}

has_risen_by_three() {
	sleep 1
	kontend metrics >second
	awk "BEGIN { exit $(of second wait_seconds_total) - $(of first wait_seconds_total) < 3 }"
}

# The three threads' time is counted while they are stuck, and not again when they get the lock.
expect_counted_as_it_passes() {
	kontend metrics >first
	wait_until has_risen_by_three
	kontend status --json >status.json
	kill "$holder"
	wait_until stall_is_over
	kontend status --json >last.json

	(($(of second open_waits) >= 3))
	expect_match second "^kontend_oldest_open_wait_seconds.type=.$MUTEX.. [1-9]"
	expect_json status.json ".totals[] | select(.type == env.MUTEX) | .open_count >= 3 and
		.oldest_open_ns >= 1e9 and .wait_ns / 1e9 >= $(of second wait_seconds_total)"
	# shellcheck disable=SC2016 # jq's
	expect_json last.json --slurpfile before status.json '
		def waited: .totals[] | select(.type == env.MUTEX).wait_ns;
		waited >= ($before[0] | waited) and waited <= 3.5 * .duration_ns'
}

slow_test_the_counter_rises_during_a_stall() {
	load_module totals=1
	begin_stall
	expect_counted_as_it_passes
	expect_equal "$(value second "lock_open_waits{lock=\"fixture_array\",type=\"$MUTEX\"}")" 3
}

slow_test_a_stall_from_before_loading_counts_too() {
	[ "$(uname -m)" = x86_64 ] || skip "only x86's unwinders show a sleeper's lock functions"
	unload_module
	begin_stall
	load_module
	expect_counted_as_it_passes
}

slow_test_serve_reads_the_symbols_once_and_takes_nothing() {
	local lock='{lock="fixture_semaphore",type="semaphore"}'

	load_module
	kontend enable --type semaphore
	start_server kontend serve --listen 0
	scraped resident_enabled 1
	mount --bind /dev/null /proc/kallsyms
	contend duel semaphore -n 5 >/dev/null
	(wait_until scraped "lock_waits_total$lock" 5) || true
	umount /proc/kallsyms
	expect_equal "$(value scrape "lock_waits_total$lock") $(value scrape "resident_waits$lock")" '5 5'
	stop_server TERM
	kontend disable
	kontend flush --json --by lock >flushed
	expect_json flushed '[.rows[] | [.lock, .count]] == [["fixture_semaphore", 5]]'
}

has_served_three_seconds() {
	curl -sSf -o scrape "$url/metrics"
	awk '/^kontend_lock_wait_seconds_total.lock="fixture_array"/ && $2 >= 3 { found = 1 }
		END { exit !found }' scrape
}

slow_test_serve_and_flush_show_a_stalls_time() {
	load_module
	kontend enable --type "$MUTEX"
	begin_stall
	start_server kontend serve --listen 0
	wait_until has_served_three_seconds
	kontend flush --json >flushed
	expect_json flushed '.rows[0] | .lock == "fixture_array" and .count == 0 and .wait_ns >= 3e9'

	kill "$holder"
	wait_until scraped "lock_waits_total{lock=\"fixture_array\",type=\"$MUTEX\"}" 3
	awk '$1 == "kontend_wait_seconds_total{type=\"" ENVIRON["MUTEX"] "\"}" { all = $2 }
		/^kontend_lock_wait_seconds_total.lock="fixture_array",type="[^s]/ { ours = $2 }
		END { exit ours > 1.5 * all }' scrape || fail "counted twice: $(grep seconds_total scrape)"
	stop_server TERM
	kontend disable
}

# The second flush is longer than the waits, so their lengths do not tell that they began earlier.
slow_test_two_flushes_share_a_stalls_time() {
	load_module
	kontend enable --type "$MUTEX"
	begin_stall
	sleep 1
	kontend flush --json --by lock >first
	kill "$holder"
	wait
	sleep "$(jq '.duration_ns / 1e9' first)"
	kontend flush --json --by lock >second
	kontend disable
	expect_json <(cat first second) -s 'map(.rows[] | select(.lock == "fixture_array" and .type == env.MUTEX)) |
		map(.count) == [0, 3] and .[0].wait_ns >= 3e9 and
		.[1].wait_ns <= 3 * .[1].max_ns - 3e9'
}

has_hot_semaphore() {
	kontend metrics -n 1 >text
	grep -q 'resident_waits{lock="fixture_semaphore"' text
}

# The lock that has waited longest in all is quiet, and the semaphore never catches up with it.
slow_test_metrics_show_a_lock_that_is_hot_now() {
	load_module
	kontend enable --type semaphore,percpu-rwsem:R
	contend duel percpu-rwsem:R -n 1 -u 2000000 >/dev/null
	while [ ! -e stop ]; do
		contend duel semaphore -n 1 -u 2000
		sleep 0.3
	done >duels &
	wait_until has_hot_semaphore
	touch stop
	wait $!
	expect_equal "$(value text 'resident_waits{lock="[other]",type="percpu-rwsem:R"}')" 1
	kontend disable
}

slow_test_a_public_server_is_scraped_by_any_name() {
	load_module
	start_server kontend serve --listen :0
	expect_match log 'http://(\[::\]|0\.0\.0\.0):'
	url=http://127.0.0.1:${url##*:}
	expect_status 200 -H 'Host: db1.example' -A Prometheus/2 "$url/metrics"
	expect_status 403 -H 'Host: other.example' -A Mozilla/5.0 "$url/metrics"
	expect_status 403 -H 'Host: other.example' -H 'Accept-Language: en' "$url/metrics"
	stop_server TERM
}

copy_kallsyms
run_tests
