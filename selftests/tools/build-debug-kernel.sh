#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# build-debug-kernel.sh DIR
#
# Build Debian's 6.12 source with debug.config, and lay it out in DIR as fetch-kernel.sh
# does a stock kernel. Prints its release.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=selftests/tools/common.sh
. "$here/common.sh"

dir=$1
tree=$dir/tree

kbuild() {
	env -u MAKEFLAGS -u O CCACHE_DISABLE=1 make -s -j"$(nproc)" -C "$tree" "$@" >&2
}

# A build that was interrupted goes on from where it was.
if [ ! -e "$dir/unpacked" ]; then
	rm -rf "$dir"
	update_private_apt
	unpack_packages "$dir/package" linux-source-6.12
	mkdir "$tree"
	xz -dc -T0 "$dir/package/usr/src/linux-source-6.12.tar.xz" |
		tar -x -C "$tree" --strip-components=1
	rm -r "$dir/package"
	touch "$dir/unpacked"
fi

kbuild KCONFIG_ALLCONFIG="$here/debug.config" allnoconfig
if grep ^CONFIG_ "$here/debug.config" | grep -vxFf "$tree/.config" >&2; then
	die "these options of debug.config lack something that they depend on"
fi

say "building the debug kernel, which takes ten to twenty minutes on two cores"
kbuild bzImage modules
release=$(<"$tree/include/config/kernel.release")
kbuild INSTALL_MOD_PATH="$dir" modules_install
kbuild run-command KBUILD_RUN_COMMAND="CC=gcc HOSTCC=gcc scripts/package/install-extmod-build $dir/build"
ln -sfn "$dir/build" "$dir/lib/modules/$release/build"
cp "$tree/.config" "$dir/build"
cp "$tree/vmlinux" "$dir"
cp "$tree/arch/x86/boot/bzImage" "$dir/vmlinuz"
rm -r "$dir/unpacked" "$tree"
cp "$here/debug.config" "$dir"
echo "$release"
