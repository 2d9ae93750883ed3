#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# build-module.sh KDIR BUILD [fixture | fixtures | lint]
#
# Build kontend.ko in BUILD/module/RELEASE, where the command looks for it. Before
# 6.13 kbuild writes beside the source, so each kernel gets a tree of links to it.
# "fixture" adds the tests' fixture module, and the other two every module that tests load.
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

# Each directory with a Kbuild of its own holds modules that tests load.
mapfile -t others < <(cd "$top" && find module selftests -name Kbuild -printf '%h\n' | sort)

mkdir -p "$dir"
find "$dir" -xtype l -delete
(cd "$top" && find module uapi "${others[@]}" -name '*.[ch]' -not -name '*.mod.c' -o -name Kbuild) |
	while read -r file; do
		[ -L "$dir/$file" ] && continue
		mkdir -p "$dir/${file%/*}"
		ln -s "$top/$file" "$dir/$file"
	done
{
	cat "$top/Kbuild"
	case $action in
	fixture) echo 'obj-m += selftests/fixture/' ;;
	fixtures | lint) printf 'obj-m += %s/\n' "${others[@]}" ;;
	esac
} >"$dir/Kbuild"

cflags=${WERROR:+-Werror}
# Debugging information is most of a module's size, and an emulated guest is slow to load it.
[[ $kdir != "$CACHE"/* || $kdir = */kernel-debug/* ]] || cflags+=' -g0'
flags=(KCFLAGS="$cflags")
[ "$action" != lint ] || flags=(W=1 C=2 CF=-Wsparse-error KCFLAGS='-Werror -g0')

# A kernel of a later Debian comes with that release's compiler and libraries. They replace
# /usr for the build alone, in a mount namespace, which needs no root.
toolchain=${kdir%/*}/toolchain/usr enter=()
# shellcheck disable=SC2016 # the inner shell's
[ ! -d "$toolchain" ] ||
	enter=(unshare --map-root-user --mount sh -c 'mount --bind "$0" /usr && exec "$@"' "$toolchain")

# Debian's headers lack the vmlinux that a module's own BTF is built from.
"${enter[@]}" env -u MAKEFLAGS -u O make -k -s -j"$(nproc)" -C "$kdir" M="$dir" \
	CONFIG_DEBUG_INFO_BTF_MODULES= "${flags[@]}" modules
