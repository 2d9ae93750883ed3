#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kontend serve on loopback, with a replayed device.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/serve_lib.sh
. "$TOP/selftests/serve_lib.sh"
# shellcheck source=selftests/formats_lib.sh
. "$TOP/selftests/formats_lib.sh"

setup() {
	script_capture >device.kontend <<-EOT
		sleeps
		node db
		wait 101 1000 4000 journal mutex 201
		wait 102 2000 9000 journal mutex 201
		wait 201 9000 9100 queue spinlock
		wait 104 9100 9600 /srv/ledger file-lock
		wait 105 0 600000000 accounts_mutex pthread-mutex
		wait 103 0 600000000 stuck rwsem:W 202
		period 600000000
	EOT
}

serve() {
	REPLAY=$SCRATCH/device.kontend start_server kontend_replay serve --listen 0 "$@"
}

promtool() {
	"$("$TOP/selftests/tools/fetch-prometheus.sh")/promtool" "$@"
}

test_refuses_bad_usage() {
	expect_error 'not PORT, HOST:PORT' kontend serve --listen 65536
	expect_error "no user 'no such user'" kontend serve --user 'no such user'
	expect_error 'not from 1 to 3600' kontend serve --max-seconds 0
	expect_error 'no host name' kontend serve --allow-host '*'
}

test_names_locks_with_no_option() {
	serve
	wait_until scraped 'lock_waits_total{lock="queue",type="spinlock"}' 1
	expect_equal "$(value scrape 'lock_wait_seconds_total{lock="journal",type="mutex"}')" 0.010000000
	expect_equal "$(value scrape 'lock_open_waits{lock="stuck",type="rwsem:W"}')" 1
	expect_match scrape '^kontend_lock_wait_seconds_total.lock="stuck".* [0-9.]*[1-9]'
	promtool check metrics <scrape
	stop_server TERM
}

test_applications_locks_are_counted_and_named_only_on_request() {
	serve
	wait_until scraped 'waits_total{type="file-lock"}' 1
	expect_equal "$(value scrape 'wait_seconds_total{type="file-lock"}')" 0.000500000
	expect_equal "$(value scrape 'lock_waits_total{lock="[hidden]",type="file-lock"}')" 1
	expect_equal "$(value scrape 'open_waits{type="pthread-mutex"}') $(value scrape 'waits_total{type="gil"}')" '1 0'
	expect_match scrape '^kontend_oldest_open_wait_seconds.type="pthread-mutex". [0-9.]*[1-9]'
	curl -sSf "$url/pprof/contention?seconds=1" | gzip -cd >bytes
	expect_match bytes file-lock
	! grep -aoE 'ledger|accounts|serve' bytes scrape || fail 'an application is named'
	stop_server TERM

	rm log
	serve --app-names
	wait_until scraped 'lock_waits_total{lock="/srv/ledger",type="file-lock"}' 1
}

slow_test_filters_apply_to_the_locks() {
	serve --type mutex --min-wait 5ms
	wait_until scraped 'lock_waits_total{lock="journal",type="mutex"}' 1
	! grep -e queue -e stuck scrape || fail 'the filter was ignored'
}

test_answers_only_to_its_own_names() {
	local route

	serve --allow-host proxy.example
	for route in / /metrics '/pprof/contention?seconds=1'; do
		expect_status 403 -H "Host: other.example:${url##*:}" "$url$route"
	done
	expect_status 200 -H "Host: localhost:${url##*:}" "$url/metrics"
	expect_status 200 -H 'Host: proxy.example' "$url/metrics"
}

# More clients than the server has room for begin a request, and never end it.
test_trickling_clients_shut_out_no_scrape() {
	local fd i

	serve
	trap '' PIPE
	for ((i = 1; i <= 600; i++)); do
		exec {fd}<>"/dev/tcp/127.0.0.1/${url##*:}"
		echo -n 'GET /metr' >&"$fd"
		((i % 200 && i != 32)) || expect_status 200 "$url/metrics"
	done
	stop_server INT
}

slow_test_a_profile_outlasts_slow_clients() {
	local fd i profile collector

	serve
	curl -sSf -o profile "$url/pprof/contention?seconds=2" &
	profile=$!
	collector=$(pgrep -P "$server")
	wait_until pgrep -P "$collector" >/dev/null
	for ((i = 0; i < 200; i++)); do
		exec {fd}<>"/dev/tcp/127.0.0.1/${url##*:}"
	done
	wait $profile
	expect_equal "$(pprof_total profile contentions)" 4
}

# The script's threads are t101 and so on, of the process "app".
slow_test_tasks_are_named_only_on_request() {
	serve
	curl -sSf -o profile "$url/pprof/contention?seconds=1" -o scrape "$url/metrics"
	gzip -cd <profile >bytes
	expect_match bytes 'Unfinished: .* stuck'
	! grep -aoE 't[12]0[0-9]|app/|([^p]|^)thread|cgroup' bytes scrape || fail 'a task is named'
	expect_equal "$(pprof_total profile delay -tagfocus=lock=journal)" 10000000
	stop_server TERM

	rm log
	serve --task-names
	curl -sSf -o profile "$url/pprof/contention?seconds=1"
	expect_equal "$(pprof_total profile delay -tagfocus=thread=t102/102)" 7000000
}

slow_test_shows_an_applications_locks() {
	local program collector profile worker

	mkfifo input
	LD_PRELOAD=$BUILD/libkontend-pthread.so std_locks_dwarf --pause <input >ids.json &
	program=$!
	exec 3>input
	wait_until grep -q libkontend-pthread "/proc/$program/maps"
	serve -p $program
	curl -sSf -o profile "$url/pprof/contention?seconds=4" &
	profile=$!
	collector=$(pgrep -P "$server")
	wait_until pgrep -P "$collector" >worker
	worker=$(<worker)
	wait_until grep -q '^State:.S' "/proc/$worker/status"

	# The profile cannot end before the program has had its waits.
	kill -STOP "$worker"
	echo >&3
	wait_until test -s ids.json
	kill -CONT "$worker"
	wait_until scraped 'lock_waits_total{lock="bank::ledger_mutex",type="pthread-mutex"}' 7
	wait_until scraped 'lock_waits_total{lock="(in Cache::lookup)",type="pthread-rwlock:R"}' 5
	wait $profile
	expect_equal "$(pprof_total profile contentions -tagfocus=lock=ledger_mutex)" 7
}

slow_test_serves_an_application_without_the_device() {
	local program

	# shellcheck source=selftests/unprivileged.sh
	. "$TOP/selftests/unprivileged.sh"
	(cd "$SCRATCH" && share_programs std_locks_dwarf)
	mkfifo -m 666 input
	as_user env LD_PRELOAD="$SCRATCH/lib/libkontend-pthread.so" std_locks_dwarf --pause \
		<input >ids.json &
	program=$!
	exec 3>input
	wait_until grep -q libkontend-pthread "/proc/$program/maps"
	start_server as_user kontend serve --listen 0 -p $program
	echo >&3
	wait_until scraped 'lock_waits_total{lock="bank::ledger_mutex",type="pthread-mutex"}' 7
	expect_equal "$(value scrape 'blind{reason="kernel"}')" 1
}

test_the_manuals_alert_fires_during_a_stall() {
	sed -n '/^  groups:/,/^$/s/^  //p' "$TOP/Documentation/monitoring.rst" >rules.yml
	cat >test.yml <<-'EOT'
		rule_files: [rules.yml]
		tests:
		- interval: 1m
		  input_series:
		  - {series: 'kontend_oldest_open_wait_seconds{type="mutex"}', values: 0 0.1 28 0}
		  promql_expr_test:
		  - {expr: count(ALERTS), eval_time: 1m}
		  - {expr: count(ALERTS), eval_time: 2m, exp_samples: [{value: 1}]}
		  - {expr: count(ALERTS), eval_time: 3m}
	EOT
	promtool test rules test.yml >result || fail "$(<result)"
}

run_tests
