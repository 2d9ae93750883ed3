#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# build-module.sh KDIR BUILD [fixture | install | lint]
#
# Build kontend.ko in BUILD/module/RELEASE, where the command looks for it. Before
# 6.13 kbuild writes beside the source, so each kernel gets a tree of links to it.
set -euo pipefail
top=$(readlink -f "$(dirname "$0")/../..")
# shellcheck source=selftests/tools/common.sh
. "$top/selftests/tools/common.sh"

kdir=$1 build=$2 action=${3:-}

[ -e "$kdir/include/generated/utsrelease.h" ] ||
	die "no kernel headers in $kdir: install linux-headers-$(uname -r), or pass KDIR=;" \
		"'make userland' and 'make demo' need neither"
release=$(cut -d'"' -f2 "$kdir/include/generated/utsrelease.h")
dir=$build/module/$release

if [ "$action" = install ]; then
	install -Dm644 "$dir/kontend.ko" "${DESTDIR:-}/lib/modules/$release/extra/kontend.ko"
	[ -n "${DESTDIR:-}" ] || depmod "$release"
	exit
fi

mkdir -p "$dir"
find "$dir" -xtype l -delete
(cd "$top" && find module uapi selftests/fixture -name '*.[ch]' -not -name '*.mod.c' -o -name Kbuild) |
	while read -r file; do
		[ -L "$dir/$file" ] && continue
		mkdir -p "$dir/${file%/*}"
		ln -s "$top/$file" "$dir/$file"
	done
{
	cat "$top/Kbuild"
	[ -z "$action" ] || echo 'obj-m += selftests/fixture/'
} >"$dir/Kbuild"

flags=(KCFLAGS="${WERROR:+-Werror}")
[ "$action" != lint ] || flags=(W=1 C=2 CF=-Wsparse-error KCFLAGS=-Werror)
# Debian's headers lack the vmlinux that a module's own BTF is built from.
env -u MAKEFLAGS -u O make -k -s -j"$(nproc)" -C "$kdir" M="$dir" CONFIG_DEBUG_INFO_BTF_MODULES= \
	"${flags[@]}" modules
