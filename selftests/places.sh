# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Where tests run. Source it; check.sh supplies the verbs that plan_place uses.

# In check-all's order: each place, the kernels that it needs, and about the minutes it takes
# on two cores once they are in the cache, then the minutes to put them there.
# shellcheck disable=SC2034 # check-all.sh reads it
PLACES_TABLE='
debug          debug      12  10
6.12-rt        6.12-rt     9   1
backports      backports   8   2
arm64          arm64       8   2
preempt        6.12       10   1
long           6.1,6.12   28   1
debug-commands debug      20  10
6.12           6.12        7   1
6.1            6.1         7   1
host           6.12        2   1
packages       6.12       12   1
'

# These run in check-all, or when asked for by name.
# shellcheck disable=SC2034 # check.sh reads it
NOT_IN_CHECK='access core_locks cpus lifetime neighbours unload_race versions'

# tests_in DIRECTORY [SUFFIX]: their names.
tests_in() {
	find "$(dirname "${BASH_SOURCE[0]}")/$1" -name "*_test.${2:-[cs]*}" -printf '%f\n' |
		sed 's/_test\..*//' | sort
}

# shellcheck disable=SC2046 # names are single words
plan_place() {
	case $1 in
	host)
		on_host $(tests_in host)
		;;
	6.1 | 6.12 | 6.12-rt | backports)
		in_guests "$1" "-k $1" $(tests_in guest)
		# The hypervisor flag changes nothing but how spinlocks wait.
		in_guests "$1-hypervisor" "-k $1 -H" spinlock
		# Later kernels count only the CPUs that the firmware lists.
		[ "$1" != 6.1 ] || in_guests 6.1-many-cpus "-k 6.1 -a possible_cpus=255" memory
		;;
	debug)
		in_guests debug "-k debug" faults $(tests_in guest c) random
		;;
	debug-commands)
		in_guests debug-commands "-k debug" $(tests_in guest sh)
		;;
	preempt)
		in_guests preempt "-k 6.12 -a preempt=full" $(tests_in guest)
		;;
	arm64)
		in_guests arm64 "-k arm64" $(tests_in guest c) loading measure names replay waiters
		;;
	long)
		# It patches text so often that threads would meet a stale breakpoint: see run.sh.
		in_guests cycles "-k 6.12 -1 -t 3600" cycles
		in_guests one-cpu-of-four "-k 6.12 -c 4 -a maxcpus=1" cpus
		in_guests many-cpus "-k 6.1 -a possible_cpus=255" cpus
		in_guests hunt "-k 6.12" hunt
		# It cannot be undone.
		in_guests signatures "-k 6.12" signatures
		;;
	packages)
		plan_jobs packages '' long packages
		;;
	*)
		echo "unknown place '$1'; choose from:" $(cut -d' ' -f1 <<<"$PLACES_TABLE") >&2
		return 1
		;;
	esac
}
