#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# "kontend doctor". What a guest cannot really be, such as under Secure Boot, is staged by
# mounting other files over the kernel's, in a mount namespace.
# shellcheck source=selftests/lib.sh
. "$TOP/selftests/lib.sh"

# examine STATUS [WRAPPER...]: leaves a line for each finding in the file "found".
examine() {
	local status=0

	"${@:2}" "${KONTEND:-kontend}" doctor --json >json || status=$?
	jq -r '.findings[] | "\(.verdict) \(.topic): \(.text) -> \(.next_step // "")"' json >found
	[ $status = "$1" ] || fail "exited with $status: $(<found)"
	! grep '^problem.*-> $' found || fail 'a problem has no next step'
}

# staged SCRIPT COMMAND...
staged() {
	unshare --mount sh -ec "$1"'; exec "$@"' sh "${@:2}"
}

test_a_healthy_machine() {
	unload_module
	examine 0
	expect_match found '^ok hook: ftrace'
	expect_match found '^ok locks: spinlock, .*rwsem'
	expect_match found '^ok sleeps: .*futex'
	expect_match found '^ok clock: '
	expect_match found '^(ok|note) symbols: '
	expect_match found '^ok counters: the module can sample [0-9]+ of'
	expect_match found '^note counters: no .*schedstats'
	if [ -e "$BTF" ]; then
		expect_match found '^ok BTF'
	fi
	expect_json json '.problems == 0 and .totals_cost_ns > 0 and .stat_cost_ns > 0'
	[ ! -d /sys/module/kontend ] || fail 'the module stayed loaded'
}

# set_other_cpus_online 0|1
set_other_cpus_online() {
	tee /sys/devices/system/cpu/cpu[1-9]*/online <<<"$1" >/dev/null
}

slow_test_its_trial_waits_reach_nobody_else() {
	# A lone CPU never waits for a spinlock, so any such wait that is counted is a trial's.
	trap 'set_other_cpus_online 1' EXIT
	set_other_cpus_online 0
	load_module resident=1
	kontend doctor >text
	expect_match text '^ok +loaded +version'
	expect_match text '^ok +cost +[0-9.]+ .s for each wait'
	expect_match text '^No problems'
	kontend flush --by lock >rows
	! grep kontend_trial rows || fail 'the resident recorder has them'
	kontend status --json >state
	expect_json state '.totals[0] | .type == "spinlock" and .count == 0'
}

slow_test_capabilities() {
	load_module
	examine 1 setpriv --bounding-set -all,+perfmon,+dac_override --inh-caps -all
	expect_match found '^problem privileges: .*CAP_SYSLOG as well -> .*sudo'
	unload_module
	examine 1 setpriv --bounding-set -sys_module --inh-caps -all
	expect_match found "^problem privileges: .*CAP_SYS_MODULE -> run 'sudo kontend load'"
}

slow_test_containers() {
	load_module
	examine 1 staged 'mount -t tmpfs none /dev' unshare --pid --fork
	expect_match found '^problem container: .* -> start the container with --device /dev/kontend'
	examine 1 unshare --map-root-user
	expect_match found '^problem container: this is a user namespace'
}

slow_test_missing_module_and_headers() {
	unload_module
	cp "$BUILD/kontend" .
	KONTEND=./kontend examine 1
	expect_match found "^problem module: none is installed.* -> .*apt-get install linux-headers-$(uname -r | sed 's/+/./')"
}

slow_test_a_kernel_is_judged_by_its_features() {
	load_module
	examine 0 setarch --uname-2.6
	expect_match found '^ok kernel: Linux 2\.6\.'
	if grep -qw resilient_queued_spin_lock_slowpath /proc/kallsyms; then
		expect_match found "^note locks: BPF's .* first waiter is not seen"
	else
		! grep "BPF's" found || fail 'this kernel has no such locks'
	fi
	grep -m 100 -v contention_begin /proc/kallsyms >symbols
	examine 1 staged 'mount --bind symbols /proc/kallsyms'
	expect_match found '^problem kernel: .* lacks the lock tracepoints.* -> boot a kernel with'
}

slow_test_an_old_module_still_loaded() {
	load_module
	echo 0123456789ABCDEF >old
	examine 1 staged 'mount --bind old /sys/module/kontend/srcversion'
	expect_match found '^problem loaded: an old module.* -> .*kontend unload'
}

slow_test_secure_boot_and_lockdown() {
	local variable=/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
	local stage="mount -t tmpfs none /sys/firmware; mkdir -p ${variable%/*}; cp on $variable
		mount --bind lockdown /sys/kernel/security/lockdown"

	unload_module
	printf '\6\0\0\0\1' >on
	echo 'none [integrity] confidentiality' >lockdown
	examine 1 staged "$stage"
	expect_match found '^problem signature: Secure Boot is on, .* not signed -> .*sign-file.*mokutil --import'

	# A real signature, by a key that this kernel does not know.
	mkdir -p "module/$(uname -r)"
	cp "$BUILD/kontend" .
	cp "$MODULES/kontend.ko" "module/$(uname -r)"
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stranger \
		-keyout key.pem -out key.pem 2>/dev/null
	sign_module key.pem "module/$(uname -r)/kontend.ko"
	echo 'none integrity [confidentiality]' >lockdown
	KONTEND=./kontend examine 1 staged "$stage"
	expect_match found "^problem signature: .*'stranger', is not enrolled -> run 'sudo mokutil --import"
	expect_match found '^problem lockdown: .* -> .*lockdown=integrity'
}

# sign_module KEY MODULE: append a PKCS#7 signature, its descriptor and the marker.
sign_module() {
	local bytes

	openssl cms -sign -binary -noattr -nocerts -md sha256 -signer "$1" -in "$2" -outform DER >signature
	bytes=$(wc -c <signature)
	printf -v bytes '\\x%02x\\x%02x' $((bytes / 256)) $((bytes % 256))
	printf '\0\0\2\0\0\0\0\0\0\0%b~Module signature appended~\n' "$bytes" >>signature
	cat signature >>"$2"
}

slow_test_what_the_kernel_hides() {
	local restrict

	load_module hook=tracepoint
	restrict=$(</proc/sys/kernel/kptr_restrict)
	echo 2 >/proc/sys/kernel/kptr_restrict
	(examine 1 staged '[ ! -d /sys/kernel/btf ] || mount -t tmpfs none /sys/kernel/btf') || true
	echo "$restrict" >/proc/sys/kernel/kptr_restrict
	expect_match found '^problem symbols: .* -> .*kptr_restrict=1'
	expect_match found '^note BTF: there is none'
	expect_match found '^problem hook: tracepoint.* -> take hook= out'
	expect_match found '^note cost: not measured'
	expect_json json '.problems == 2'
}

run_tests
