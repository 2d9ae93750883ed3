#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# "make install", what it leaves, and "make uninstall".
# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

kernel=$("$TOP/selftests/tools/fetch-kernel.sh" 6.12)

# make_in ROOT TARGET
make_in() {
	env -u MAKEFLAGS make -s -C "$TOP" O="$BUILD" KDIR="$kernel/build" PREFIX=/opt/k \
		DESTDIR="$1" "$2" >make.log 2>&1 || fail "$(<make.log)"
}

setup() {
	make_in "$PWD/root" install
}

prefix() {
	echo "$SCRATCH/root/opt/k"
}

subcommands() {
	kontend --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'
}

test_files() {
	local release version

	release=$(<"$kernel/release") version=$("$(prefix)/bin/kontend" --version)
	version=${version#kontend }
	(cd "$SCRATCH/root" && find . ! -type d | LC_ALL=C sort) |
		grep -v -e /man1/kontend- -e /examples/ -e "/kontend-$version/\(module\|uapi\)/" \
			-e '/include/linux/kontend_' >found
	LC_ALL=C sort <<-EOT | diff -u - found
		./lib/modules/$release/extra/kontend.ko
		$(printf './opt/k/%s\n' bin/kontend include/kontend/{kontend,locks,sampler,trace}.h \
			include/linux/kontend.h lib/libkontend{.a,.so,.so.0,".so.$version",-pthread.so} \
			lib/pkgconfig/kontend.pc lib/systemd/system/kontend-{flight,serve}.service \
			share/bash-completion/completions/kontend share/zsh/site-functions/_kontend \
			share/man/{man1/kontend.1,man3/libkontend.3,man3/kontend-trace.3} \
			share/man/{man4/kontend.4,man5/kontend-capture.5})
		$(printf "./usr/src/kontend-$version/%s\n" Kbuild dkms.conf symvers.sh)
		$(printf './usr/src/kontend/%s\n' "$release/Module.symvers" include/linux/kontend.h \
			include/kontend/{module,trace}.h)
	EOT
	expect_equal "$(modinfo -F version "$SCRATCH/root/lib/modules/$release/extra/kontend.ko")" "$version"
	expect_match "$SCRATCH/root/usr/src/kontend/$release/Module.symvers" kontend_get_totals
}

test_uninstall_leaves_no_file() {
	cp -a "$SCRATCH/root" .
	make_in "$PWD/root" uninstall
	expect_equal "$(find root ! -type d)" ''
}

test_examples_build_with_pkg_config() {
	local flags examples

	examples=$(prefix)/share/doc/kontend/examples
	read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$SCRATCH/root PKG_CONFIG_PATH=$(prefix)/lib/pkgconfig \
		pkg-config --cflags --libs kontend)
	cc -Wall -Wextra -Werror -o raw_ring "$examples/raw_ring.c" "${flags[0]}"
	cc -Wall -Wextra -Werror -o watch_waits "$examples/watch_waits.c" "${flags[@]}"
	LD_LIBRARY_PATH=$(prefix)/lib ldd ./watch_waits >needed
	expect_match needed "libkontend.so.0 => $(prefix)/lib/"
	cc -Wall -Wextra -Werror -static -o orders "$examples/orders.c" "${flags[@]}"
	./orders >/dev/null 2>timers
	expect_match timers '^Events:'
	cc -std=c99 -pedantic -Werror "${flags[0]}" -fsyntax-only -x c - <<<'#include <kontend/kontend.h>'
}

test_library_exports_its_headers_and_needs_only_libc() {
	(cd "$(prefix)/include" && printf '#include <%s>\n' kontend/*.h) |
		gcc -I"$(prefix)/include" -aux-info declarations -fsyntax-only -x c -
	sed -n 's/.* extern .*[ *]\(kontend_[a-z0-9_]*\) (.*/\1/p' declarations | sort -u >declared
	nm -D --defined-only "$(prefix)/lib/libkontend.so" | sed -n 's/.* T \(.*\)@@KONTEND_.*/\1/p' |
		sort >exported
	expect_match exported '^kontend_open$'
	diff -u declared exported
	expect_equal "$(objdump -p "$(prefix)/lib/libkontend.so" |
		awk '$1 == "NEEDED" && $2 !~ /^ld-linux/ { print $2 }')" libc.so.6
}

test_every_option_is_in_its_man_page_and_in_the_manual() {
	local name option

	for name in $(subcommands); do
		MANWIDTH=200 man --warnings -l "$(prefix)/share/man/man1/kontend-$name.1" >page 2>warnings
		expect_equal "$(<warnings)" ''
		sed -n "/^    kontend $name\\b/,/^---/p" "$TOP/Documentation/subcommands.rst" >manual
		[ -s manual ] || fail "the manual lacks $name"
		for option in $(kontend "$name" --help | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p'); do
			[[ $(<page) = *"$option"* ]] || fail "kontend-$name(1) lacks $option"
			[ "$option" = --help ] || grep -qF -- "$option" manual || fail "the manual lacks $name $option"
		done
	done
}

test_man_pages_keep_each_argument_with_its_option() {
	expect_match "$(prefix)/share/man/man1/kontend-serve.1" 'listen \[HOST:\]PORT\\fP$'
	expect_match "$(prefix)/share/man/man1/kontend-watch.1" 'frequency on\|off\\fP$'
}

# offered LINE: what Bash would offer at its end.
offered() (
	# shellcheck disable=SC1091 # as installed
	. "$(prefix)/share/bash-completion/completions/kontend"
	set +e
	trap - ERR
	COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDBREAKS=' =:' _kontend kontend
	echo "${COMPREPLY[*]}"
)

test_bash_completion() {
	local option value

	expect_equal "$(offered 'kontend sta')" 'stat status'
	expect_equal "$(offered 'kontend stat --user')" '--user-stacks --user-locks'
	expect_equal "$(offered 'kontend stat --by lock,ho')" \
		'lock,holder lock,holder-caller lock,holder-stack lock,holder-interval'
	expect_equal "$(offered 'kontend stat --by=in')" interval
	expect_equal "$(offered 'kontend flush --by in')" ''
	expect_equal "$(offered 'kontend stat --sort=p')" 'p50 p99'
	expect_equal "$(offered 'kontend stat --type rwsem:')" 'R W'
	expect_equal "$(offered 'kontend report be')" ''
	expect_equal "$(offered 'kontend export -f c')" 'contention chrome csv'
	expect_equal "$(offered 'kontend diff --by a')" ''
	# The types of dump are not lock types.
	expect_equal "$(offered 'kontend dump --type mu')" ''
	# All that is offered is accepted.
	for option in --by --sort --type; do
		for value in $(offered "kontend report $option "); do
			kontend report "$TOP/selftests/data/instrumented.kontend" "$option" "$value" >/dev/null
		done
	done
	for value in $(offered 'kontend export --format '); do
		kontend export "$TOP/selftests/data/version-1.kontend" --format "$value" >/dev/null
	done
}

# Types each line and a tab into a real zsh, and prints what the line became.
test_zsh_completion() {
	cat >.zshrc <<-EOT
		fpath=($(prefix)/share/zsh/site-functions \$fpath)
		autoload compinit && compinit -u -D
		keep() { zle complete-word; print -r -- \$BUFFER >>$PWD/lines; BUFFER= }
		zle -N keep && bindkey '^I' keep
	EOT
	# shellcheck disable=SC2016 # zsh's
	ZDOTDIR=$PWD timeout 60 zsh -fc 'zmodload zsh/zpty; zpty shell zsh -di
		zpty -w shell "${(pj:\t:)@}"$'\''\t'\''exit; zpty -r shell >/dev/null; true' zsh \
		'kontend doc' 'kontend stat --hist' 'kontend stat --by lock,ho' 'kontend export -f fo' \
		'kontend stat --type mutex,sem'
	printf '%s\n' 'kontend doctor' 'kontend stat --histogram' 'kontend stat --by lock,holder' \
		'kontend export -f folded' 'kontend stat --type mutex,semaphore' |
		diff -u - <(sed 's/[ ,]$//' lines)
}

test_units() {
	command -v systemd-analyze >/dev/null || skip 'systemd is not installed'
	sed "s|/opt/k|$(prefix)|" "$(prefix)/lib/systemd/system/kontend-serve.service" >kontend-serve.service
	sed "s|/opt/k|$(prefix)|" "$(prefix)/lib/systemd/system/kontend-flight.service" >kontend-flight.service
	systemd-analyze verify --man=no --recursive-errors=no ./*.service 2>findings
	! grep kontend- findings || fail 'systemd objects'
}

run_tests
