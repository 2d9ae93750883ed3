#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# build-kernel.sh NAME DIR
#
# Build Debian's 6.12 source with guest.config and NAME.config, and lay it out in DIR as
# fetch-kernel.sh does a stock kernel. Prints its release.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=selftests/tools/common.sh
. "$here/common.sh"

name=$1 dir=$2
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

cat "$here/guest.config" "$here/$name.config" >"$dir/options"
kbuild KCONFIG_ALLCONFIG="$dir/options" allnoconfig
if grep ^CONFIG_ "$dir/options" | grep -vxFf "$tree/.config" >&2; then
	die "these options lack something that they depend on"
fi

say "building the $name kernel, which takes ten to twenty minutes on two cores"
kbuild bzImage modules
release=$(<"$tree/include/config/kernel.release")
kbuild INSTALL_MOD_PATH="$dir" modules_install
kbuild run-command KBUILD_RUN_COMMAND="CC=gcc HOSTCC=gcc scripts/package/install-extmod-build $dir/build"
ln -sfn "$dir/build" "$dir/lib/modules/$release/build"
cp "$tree/.config" "$dir/build"
cp "$tree/vmlinux" "$dir"
cp "$tree/arch/x86/boot/bzImage" "$dir/vmlinuz"
rm -r "$dir/unpacked" "$tree"
echo "$release"
