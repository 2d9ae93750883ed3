#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The pthread shim and the names of its waits, with no device and no privileges.
# shellcheck disable=SC2016 # jq and inner shells expand these
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/app_locks_lib.sh
. "$TOP/selftests/app_locks_lib.sh"

# Everything runs as a user who cannot load the module, from where that user can read it.
AS_USER=()
((EUID)) || AS_USER=(setpriv --reuid 65534 --regid 65534 --clear-groups)

setup() {
	mkdir bin lib
	cp "$BUILD/kontend" "$BUILD"/selftests/helpers/{std_locks_*,pthread_rules,own_locks} bin
	cp "$BUILD/libkontend-pthread.so" lib
	chmod -R a+rX .
}

kontend() {
	chmod a+rwx .
	"${AS_USER[@]}" "$SCRATCH/bin/kontend" "$@"
}

# measure KEYS PROGRAM [ARGUMENT...]: leaves report.json, output and errors.
measure() {
	kontend stat --user-locks --json -o report.json --by "$1" -- "$SCRATCH/bin/$2" "${@:3}" \
		>output 2>errors || fail "$(<errors)"
}

slow_test_pprof_has_source_lines() {
	local source=$TOP/selftests/helpers/std_locks.cc line

	line=$(grep -n 'guard(ledger_mutex)' "$source" | cut -d: -f1)
	kontend record --user-locks -o locks.kontend -- "$SCRATCH/bin/std_locks_dwarf" >ids.json
	kontend export --format pprof -o locks.pb.gz locks.kontend
	go tool pprof -symbolize=none -top -lines -sample_index=contentions locks.pb.gz >top
	expect_match top "^ +7 .* bank::deposit .*/std_locks.cc:$line\$"
}

test_optimized_cpp_without_the_device() {
	measure lock,caller std_locks_dwarf
	expect_std_locks report.json
	expect_json report.json '.totals.count == 21 and .dropped.count == 0 and
		all(.rows[]; .min_ns >= 2000000 and .spin_ns == 0)'
	expect_match errors "without the kernel's side"
	expect_json report.json '.blind == ["kernel"]'
}

test_holders_and_stacks_in_a_capture() {
	local holder

	kontend record --user-locks -o locks.kontend -- "$SCRATCH/bin/std_locks_dwarf" >ids.json
	holder=holder/$(jq .holder ids.json)
	kontend report --json --by holder locks.kontend >report.json
	diff -u - <(app_rows report.json type holder) <<-EOT
		13 pthread-mutex $holder
		3 pthread-rwlock:W readers
		5 pthread-rwlock:R $holder
	EOT
	kontend report --json --by stack,thread,process --lock 'bank::vault+0x8' locks.kontend >report.json
	expect_json report.json --argjson pid "$(jq .pid ids.json)" '.totals.count == 2 and all(.rows[];
		.stack[:2] == ["bank::open_vault", "bank::audit"] and
		(.stack[2] | test("libstdc|execute_native_thread_routine")) and (.stack | length == 5) and
		(.thread | startswith("waiter/")) and .process == "std_locks_dwarf/\($pid)")'
}

test_without_dwarf_or_build_id() {
	measure lock,caller std_locks_plain
	diff -u - <(app_rows report.json lock caller | sed 's/<.*make_waits()::{lambda()#3}.*>/<>/') <<-EOT
		2 bank::vault+0x8 bank::audit
		3 Cache::lookup Cache::insert
		4 make_waits()::queue_mutex std::thread::_State_impl<>::_M_run
		5 Cache::lookup Cache::lookup
		7 bank::ledger_mutex bank::deposit
	EOT
}

test_wrappers_that_are_not_inlined() {
	measure caller std_locks_slow
	diff -u - <(app_rows report.json caller) <<-EOT
		2 bank::audit
		3 Cache::insert
		4 make_waits()::{lambda()#3}::operator()
		5 Cache::lookup
		7 bank::deposit
	EOT
}

# The command is stopped from before the program starts until it has exited.
test_process_that_is_gone_when_it_is_read() {
	kontend stat --user-locks --json -o report.json -- \
		sh -c 'kill -STOP $PPID; "$0"; kill -CONT $PPID' "$SCRATCH/bin/std_locks_dwarf"
	expect_std_locks report.json
}

test_attach_before_the_first_wait() {
	mkfifo input
	LD_PRELOAD=$SCRATCH/lib/libkontend-pthread.so "${AS_USER[@]}" "$SCRATCH/bin/std_locks_dwarf" \
		--pause <input >ids.json &
	exec 3>input
	wait_until test "/proc/$!/exe" -ef "$SCRATCH/bin/std_locks_dwarf"
	wait_until grep -q libkontend-pthread "/proc/$!/maps"
	chmod a+rwx .
	"${AS_USER[@]}" "$SCRATCH/bin/kontend" record -p $! --period 100ms -o locks.kontend &
	expect_attached $!
}

test_semantics_are_intact() {
	pthread_rules
	measure lock pthread_rules
	# Threads may also meet in the allocator by chance.
	expect_json report.json 'any(.rows[]; .lock == "heap_mutex")'
	diff -u - <(app_rows report.json type lock | grep -v heap_mutex | sed 's/+0x.*/+/') <<-EOT
		1 pthread-mutex cancelled
		1 pthread-mutex checking
		1 pthread-mutex checking+
		1 pthread-mutex checking+
		1 pthread-mutex checking+
		1 pthread-mutex old_version
		1 pthread-mutex recursive
		1 pthread-mutex recursive+
		1 pthread-mutex recursive+
		1 pthread-mutex recursive+
		1 pthread-mutex robust
		1 pthread-rwlock:R for_writers
		1 pthread-rwlock:W for_readers
		1 pthread-rwlock:W for_writers
		1 pthread-spinlock spinlock
		2 pthread-mutex check_shared
		2 pthread-mutex timed_mutex
		2 pthread-rwlock:R timed_rwlock
		2 pthread-rwlock:W timed_rwlock
	EOT
	expect_json report.json 'all(.rows[];
		.spin_ns == (if .lock == "spinlock" then .wait_ns else 0 end) and
		.failed == (if .lock | startswith("timed_") then 2 else 0 end))'
}

test_holder_in_another_process() {
	measure lock,holder pthread_rules
	expect_json report.json --arg pid "$(<output)" \
		'[.rows[] | select(.lock == "check_shared" and (.holder | endswith("/\($pid)"))).count] | add == 2'
}

test_with_the_library_too() {
	measure lock,caller,interval own_locks both
	diff -u - <(app_rows report.json type lock caller min_ns max_ns | grep user) <<-EOT
		3 user pool_lock borrow 1000000007 1000000007
		5 user queue_lock enqueue 1000 1000
	EOT
	# The waits for pool_lock claim to have begun before the program did.
	expect_json report.json '.rows[] | select(.lock == "queue_lock") |
		.wait_ns == 5000 and .spin_ns == 5000'
	expect_json report.json '[.rows[] | select(.type != "user") | [.count, .lock, .interval]] ==
		[[1, "table_mutex", "query"]]'
}

test_programs_that_ignore_it() {
	cc -static -x c -o static - <<<'int main(void) { return 0; }'
	kontend stat --user-locks -- ./static 2>errors
	expect_match errors 'static is statically linked, so --user-locks cannot see'
	"${AS_USER[@]}" sleep 60 &
	wait_until grep -qx sleep "/proc/$!/comm"
	expect_error "restart it with LD_PRELOAD=$SCRATCH/lib/libkontend-pthread.so" \
		kontend stat --user-locks -p $! -d 10ms
}

test_setuid_program() {
	((!EUID)) || skip "only root can make another user's program"
	install -m 4755 -o 65533 /bin/true privileged
	kontend stat --user-locks -- ./privileged 2>errors
	expect_match errors 'privileged is setuid or setgid, so --user-locks cannot see'
}

test_shim_stands_alone() {
	local shim=$BUILD/libkontend-pthread.so

	expect_equal "$(objdump -p "$shim" | awk '$1 == "NEEDED" && $2 !~ /^ld-/ { print $2 }')" libc.so.6
	expect_equal "$(nm -D --defined-only "$shim" | sed -E '/ T (pthread_.*lock|pthread_spin_init|__asan_default_options)$/d')" ""
}

run_tests
