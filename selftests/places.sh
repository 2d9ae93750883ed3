# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # check.sh and check-all.sh read the variables
# Where tests run. Source it; check.sh supplies the verbs that plan_place uses.

CHECK_PLACES='6.12 6.1-short host'
ALL_PLACES='debug 6.12-rt backports frame-pointers cloud arm64 preempt long runtimes hunts debug-commands 6.12 6.1 host fuzz packages services'

# About how many seconds the longer programs take under emulation, for dealing them out evenly.
declare -A WEIGHT=(
	[measure]=25 [doctor]=22 [loading]=18 [access]=15 [waits]=14 [spinlock]=12 [monitoring]=12
	[names]=12 [stall_metrics]=30 [counters]=10 [resident_commands]=10 [together]=10 [module_example]=10
	[objects]=30 [futex_locks]=10 [lock_homes]=8 [app_waits]=45 [app_deadlocks]=20 [holder_stacks]=45
	[faults]=198 [load_faults]=199 [random]=197
)
DEFAULT_WEIGHT=4

# These judge lengths of time or shares of it, so their guest's clock counts instructions.
COUNTED='blame counters eviction holder_states polled_lock sampler_machine sampler_tasks thread_report trigger'
# These in shell race with the module, as those in C do, so their CPUs must run at the same time.
PARALLEL='access kmalloc_names lockdown versions'

# tests_in DIRECTORY [SUFFIX]: their names.
tests_in() {
	find "$(dirname "${BASH_SOURCE[0]}")/$1" -name "*_test.${2:-[cs]*}" -printf '%f\n' |
		sed 's/_test\..*//' | sort
}

# on_kernel LABEL "RUN-OPTIONS" NAME...: as in_guests, with each in the kind of guest that it
# needs. Emulated CPUs that share one thread waste no time spinning for each other.
on_kernel() {
	local name in_c counted=() parallel=() commands=()

	in_c=$(tests_in guest c && tests_in long c)
	for name in "${@:3}"; do
		if [[ " $COUNTED " = *" $name "* ]]; then
			counted+=("$name")
		elif [[ " $PARALLEL ${in_c//$'\n'/ } " = *" $name "* ]]; then
			parallel+=("$name")
		else
			commands+=("$name")
		fi
	done
	in_guests "$1" "$2" "${parallel[@]}"
	in_guests "$1-commands" "$2 -1" "${commands[@]}"
	in_guests "$1-counted" "$2 -I" "${counted[@]}"
}

# shellcheck disable=SC2046 # names are single words
plan_place() {
	case $1 in
	host)
		on_host host host $(tests_in host)
		;;
	6.1-short)
		# The hypervisor flag changes nothing but how spinlocks wait.
		needs_only_the_fixture
		in_guests "$1" "-k 6.1 -H" spinlock device holder export_real
		;;
	6.1 | 6.12 | 6.12-rt | backports | cloud)
		# This kernel has all that any test needs.
		[ "$1" != 6.12 ] || forbid_skips
		on_kernel "$1" "-k $1" $(tests_in guest)
		[ "$SLOW" = no ] || in_guests "$1-hypervisor" "-k $1 -H" spinlock spin_watch
		[[ $1 != @(6.12|backports) ]] || in_guests "$1-numa" "-k $1 -a numa=fake=2" kmalloc_names
		[ "$1" != backports ] || in_guests known-names "-k $1 -1" known_names
		# Later kernels count only the CPUs that the firmware lists.
		[ "$1" != 6.1 ] || in_guests 6.1-many-cpus "-k 6.1 -a possible_cpus=255" memory
		;;
	debug)
		needs kernel
		on_kernel debug "-k debug" $(tests_in guest c)
		# These hook and unhook hundreds of times. Two threads would meet a stale breakpoint in
		# that (see run.sh), which only the races of the last are worth.
		in_guests debug-faults "-k debug -1 -t 3600" faults
		in_guests debug-load-faults "-k debug -1 -t 3600" load_faults
		in_guests debug-random "-k debug -t 3600" random
		;;
	debug-commands)
		needs kernel
		# A command takes about seven times as long here, but so does each guest's boot.
		on_kernel debug-shell "-k debug -t 3600" $(tests_in guest sh)
		;;
	frame-pointers)
		needs kernel
		on_kernel "$1" "-k $1 -N" $(tests_in guest)
		;;
	preempt)
		on_kernel preempt "-k 6.12 -a preempt=full" $(tests_in guest)
		;;
	arm64)
		needs place-arm64
		on_kernel arm64 "-k arm64" $(tests_in guest c) loading measure names replay waiters
		;;
	long)
		# It patches text so often that threads would meet a stale breakpoint: see run.sh.
		in_guests cycles "-k 6.12 -1 -t 3600" cycles
		in_guests one-cpu-of-four "-k 6.12 -c 4 -a maxcpus=1" cpus
		in_guests many-cpus "-k 6.1 -a possible_cpus=255" cpus
		in_guests isolated "-k 6.12 -a isolcpus=1" isolated
		in_guests isolated-6.1 "-k 6.1 -a isolcpus=1" isolated isolated_commands
		in_guests isolated-nohz "-k 6.12 -a nohz_full=1" isolated_commands
		in_guests isolated-backports "-k backports -a isolcpus=1" isolated_commands
		in_guests manual "-k 6.12 -1" manual_commands
		in_guests many-threads "-k 6.12" many_threads
		# These cannot be undone.
		in_guests cgroup-v1 "-k 6.12 -1" cgroup_v1
		in_guests signatures "-k 6.12" signatures
		;;
	runtimes)
		needs place-runtimes
		needs_only_the_fixture
		forbid_skips
		in_guests runtimes "-k 6.12 -1" runtimes
		;;
	hunts)
		needs place-hunts
		needs_only_the_fixture
		forbid_skips
		in_guests hunts "-k 6.12 -I" hunts
		;;
	fuzz)
		on_host fuzz long fuzzing
		;;
	packages)
		needs deb place-packages
		on_host packages long packages rpm
		;;
	services)
		needs place-services
		needs_only_the_fixture
		forbid_skips
		in_guests services "-k 6.12 -I -S" services
		;;
	*)
		echo "unknown place '$1'; choose from: 6.1-short $ALL_PLACES" >&2
		return 1
		;;
	esac
}
