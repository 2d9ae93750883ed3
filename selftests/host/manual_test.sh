#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The manual and the README, held against the source. long/manual_commands runs their commands.
# shellcheck disable=SC2016 # backquotes are the pages' own
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

MANUAL=$TOP/Documentation
mapfile -t SOURCES < <(printf "$TOP/%s\n" module uapi userland)

# The other pages also speak of earlier releases, and of other programs.
setup() {
	local page

	for page in "$MANUAL"/*.rst; do
		[[ $page = */@(changelog|hunting|performance).rst ]] || cat "$page"
	done >manual
	cat manual "$TOP/README.md" >pages
}

# all_are_in FILE: each line of the input, of which there must be some, is a word in FILE.
all_are_in() {
	local word count=0 missing=()

	while read -r word; do
		grep -qE -- "(^|[^[:alnum:]_-])$word([^[:alnum:]_-]|\$)" "$1" || missing+=("$word")
		count=$((count + 1))
	done < <(sort -u)
	((count > 0)) || fail 'there was nothing to look for'
	[ ${#missing[@]} = 0 ] || fail "${1##*/} lacks: ${missing[*]}"
}

test_reference_is_current() {
	env -u MAKEFLAGS make -s -C "$TOP/userland" O="$BUILD" reference
	diff -u "$MANUAL/subcommands.rst" "$BUILD/userland/packaging/subcommands.rst" ||
		fail "run 'make reference'"
}

test_subcommands_and_options_exist() {
	kontend --help | awk '/^  [a-z]/ { print $1 } END { print "help" }' >subcommands
	grep -oP '`kontend \K[a-z]+' "$SCRATCH/pages" | all_are_in subcommands
	grep -oP '`(kontend )?([a-z]+ )?\K--(?!version)[a-z-]+' "$SCRATCH/pages" |
		all_are_in "$MANUAL/subcommands.rst"
}

test_make_targets_exist() {
	sed -n 's/^\([a-z-]*\):.*/\1/p' "$TOP/Makefile" >targets
	grep -oP '(`|\$ |^|sudo )make \K[a-z][a-z -]*' "$SCRATCH/pages" | xargs -n1 | all_are_in targets
}

test_files_exist() {
	local path paths

	paths=$(grep -oP '[`(]\K(Documentation|module|selftests|uapi|userland)/[\w./-]*' "$SCRATCH/pages")
	for path in $paths; do
		[ -e "$TOP/$path" ] || fail "there is no $path"
	done
}

test_functions_and_macros_exist() {
	grep -rhoE '\b(KONTEND|kontend)_\w+' "${SOURCES[@]}" | sort -u >names
	grep -oP '`\K(KONTEND_\w*[A-Z]\b|kontend_\w*[a-z](?=\())' "$SCRATCH/pages" |
		grep -vx KONTEND_CACHE | all_are_in names
}

test_every_parameter_ioctl_and_macro_is_described() {
	grep -rhoP --exclude-dir=example '^MODULE_PARM_DESC\(\K\w+' "$TOP/module" |
		all_are_in "$MANUAL/commands.rst"
	grep -oP '^#define KONTEND_IOC_\K\w+(?= _IO)' "$TOP/uapi/linux/kontend.h" |
		all_are_in "$MANUAL/abi.rst"
	grep -oP '^#define \K(KONTEND|kontend)_[^_]\w*(?=\()' "$TOP/userland/lib/include/kontend/trace.h" |
		all_are_in "$MANUAL/instrumenting.rst"
}

test_every_exported_function_is_described() {
	grep -oP '^\s+\Kkontend_[^_]\w+' "$TOP/userland/lib/libkontend.map" | all_are_in "$SCRATCH/manual"
}

test_every_json_field_is_described() {
	local capture

	for capture in "$TOP"/selftests/data/*.kontend; do
		kontend report --json --holds --histogram --by lock,stack,holder,cgroup "$capture"
		kontend diff --json --by lock "$capture" "$capture"
		kontend timers --json "$capture"
	done >json
	jq -r '.. | objects | keys[]' json | all_are_in "$MANUAL/formats.rst"
}

test_library_example_compiles() {
	sed -n '/^\.\. code-block:: c/,/^[A-Z]/s/^    //p' "$MANUAL/library.rst" >example.c
	expect_match example.c kontend_read_stats
	cc -Wall -Werror -I"$TOP/uapi" -I"$TOP/userland/lib/include" -include kontend/kontend.h \
		-include unistd.h -fsyntax-only example.c
}

run_tests
