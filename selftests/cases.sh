# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Which of a program's cases run. Source it. A case whose name starts with "slow_" is left out
# unless SLOW is "too", or "only", which leaves out the others.

# The pattern for what comes before "test_" in the name of a case in shell.
case_prefix() {
	case ${SLOW:-no} in
	no) ;;
	too) echo '(slow_)?' ;;
	only) echo slow_ ;;
	esac
}

slow_cases_in_c() {
	sed -nE 's/^TEST\w*\((\w+, )?(slow_\w+).*/\2/p' "$1"
}

# harness_options SOURCE: the options that pick its cases in C, one on each line.
harness_options() {
	case ${SLOW:-no} in
	no) slow_cases_in_c "$1" | sed 's/^/-T/' ;;
	only) slow_cases_in_c "$1" | sed 's/^/-t/' ;;
	esac
}

has_cases() {
	if [[ $1 = *.sh ]]; then
		grep -qE "^$(case_prefix)test_" "$1"
	else
		[[ ${SLOW:-no} != only || -n $(slow_cases_in_c "$1") ]]
	fi
}
