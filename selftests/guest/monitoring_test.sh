#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kontend metrics and serve, read by Prometheus and pprof on the guest's loopback.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"
# shellcheck source=selftests/serve_lib.sh
. "$TOP/selftests/serve_lib.sh"

# The server has one of its own, beside those of its profiles.
profiles_are() {
	sleep 0.2
	[[ $(kontend status --json) =~ \"recorders\":\ ?$(($1 + 1)), ]]
}

# Nothing but the fixture waits for a semaphore, or to read a per-CPU rwsem, here.
test_metrics() {
	load_module
	kontend enable --type semaphore,percpu-rwsem:R
	contend duel semaphore -n 5 -u 100000 >duel.json
	contend duel percpu-rwsem:R -n 3 -u 100 >/dev/null
	kontend metrics >first.prom
	kontend disable
	cp first.prom text.prom

	# The second reader finds the lock under a name that needs quoting.
	LC_ALL=C grep -ae kontend_fixture -e ' _[se]\?text$' /proc/kallsyms |
		LC_ALL=C sed 's/fixture_semaphore/a"\\\x1b\xff}/' >kallsyms
	unshare -m sh -c 'mount --bind kallsyms /proc/kallsyms && kontend metrics -n 1 -o text.prom'
	promtool check metrics <text.prom
	expect_equal "$(stat -c %a text.prom)" 644

	expect_equal "$(value text.prom 'waits_total{type="semaphore"}')" 5
	# shellcheck disable=SC2016 # jq's
	expect_json duel.json --argjson ours "$(value text.prom 'wait_seconds_total{type="semaphore"}')" \
		--argjson nested "$(value text.prom 'wait_seconds_total{type="spinlock"}')" \
		'1.01e9 * ($ours + $nested) >= .sure_ns and 1e9 * $ours <= 1.01 * .wait_ns'
	expect_equal "$(value text.prom 'wait_duration_seconds_bucket{type="semaphore",le="0.001048575"}')" 0
	expect_equal "$(value text.prom 'wait_duration_seconds_bucket{type="semaphore",le="17.179869183"}')" 5
	expect_equal "$(value first.prom 'resident_waits{lock="fixture_percpu_rwsem",type="percpu-rwsem:R"}')" 3
	expect_equal "$(value text.prom 'resident_waits{lock="a\"\\\\x1b\\xff}",type="semaphore"}')" 5
	expect_equal "$(value text.prom 'resident_waits{lock="[other]",type="percpu-rwsem:R"}')" 3
	expect_equal "$(value first.prom resident_enabled) $(value text.prom resident_enabled)" '1 0'

	unload_module
	cp text.prom before
	expect_error "not loaded.*'kontend enable'" kontend metrics -o text.prom
	cmp text.prom before
	[ ! -d /sys/module/kontend ] || fail "metrics loaded the module"

	load_module totals=0
	kontend metrics >text.prom
	expect_equal "$(value text.prom totals_enabled)$(value text.prom 'waits_total{type="mutex"}')" 0
	echo precious >other
	expect_error 'force' kontend metrics -o other
	expect_error 'No space' kontend metrics -o /dev/full
}

slow_test_prometheus_and_pprof_read_the_server() {
	local pprof

	load_module
	start_server kontend serve --listen 0
	PPROF_TMPDIR=$PWD go tool pprof -timeout 100 -top -nodefraction=0 -sample_index=contentions \
		-tagfocus=type=semaphore "$url/pprof/contention?seconds=4" >top &
	pprof=$!
	wait_until profiles_are 1
	contend duel semaphore -n 6 >/dev/null
	start_prometheus "${url#http://}"
	wait $pprof
	expect_match top '^ *6 .* fixture_wait_for_lock$'
	wait_until prometheus_answers 'vector(1)' 1
	wait_until prometheus_answers 'kontend_waits_total{type="semaphore"}' 6
	wait_until prometheus_answers 'kontend_lock_waits_total{lock="fixture_semaphore",type="semaphore"}' 6
	stop_server INT
}

test_server_is_bounded_and_unprivileged() {
	local collector first

	unload_module
	start_server kontend serve --max-seconds 100
	expect_equal "$url" http://127.0.0.1:9747
	expect_match "/proc/$server/status" "^Uid:(.$(id -u nobody)){4}$"
	expect_match "/proc/$server/status" '^CapPrm:.0+$'
	expect_match "/proc/$server/status" '^NoNewPrivs:.1$'
	[ -z "$(find "/proc/$server/fd" -lname /dev/kontend)" ] || fail "the server holds the device"
	# CAP_PERFMON, CAP_SYSLOG, CAP_SYS_PTRACE, CAP_SYS_MODULE and CAP_DAC_READ_SEARCH
	collector=$(pgrep -P "$server")
	expect_equal "$(sed -n 's/^CapPrm:.//p' /proc/"$collector"/task/*/status | sort -u)" 0000004400090004

	expect_error 'already in use' kontend serve
	expect_status 404 "$url/nothing"
	expect_status 405 -d x "$url/metrics"
	curl -s -w '%{http_code}\n' "$url/pprof/contention?seconds={101,0,1x}" >body
	expect_equal "$(grep -c -e '^400$' -e 'from 1 to 100' body)" 6

	curl -s "$url/pprof/contention?seconds=100" &
	first=$!
	curl -s "$url/pprof/contention?seconds=100" &
	wait_until profiles_are 2
	expect_status 503 "$url/pprof/contention?seconds=1"
	expect_status 200 "$url/metrics"
	kill $first
	wait_until profiles_are 1

	stop_server TERM
	[ ! -d /sys/module/kontend ] || fail "the module was left loaded"
}

copy_kallsyms
run_tests
