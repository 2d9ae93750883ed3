#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# fetch-kernel.sh KERNEL: put a kernel into the cache, once, and print its directory:
#
#   vmlinuz     the image       build   the headers, for KDIR=
#   release     its uname -r    lib/    its modules
#   toolchain   what builds modules for it, if this machine's compiler cannot
#   system      the programs and libraries of a guest that cannot run this machine's
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=selftests/tools/common.sh
. "$here/common.sh"

name=${1:-}
dir=$CACHE/kernel-$name

# dependencies PACKAGE PATTERN
dependencies() {
	private_apt apt-cache depends "$1" | awk -v want="$2" '/Depends:/ && $2 ~ want { print $2 }'
}

# unpack_kernel HEADERS-METAPACKAGE PACKAGE-PREFIX...: sets headers and release.
unpack_kernel() {
	local prefixes=("${@:2}") support

	rm -rf "$dir"
	update_private_apt
	headers=$(dependencies "$1" '^linux-headers-')
	release=${headers#linux-headers-}
	mapfile -t support < <(dependencies "$headers" '^linux-(headers|kbuild)-')
	unpack_packages "$dir" "${prefixes[@]/%/-$release}" "$headers" "${support[@]}"

	[ -d "$dir/lib" ] || ln -s usr/lib "$dir/lib"
	sed -i "s|/usr/src/|$dir/usr/src/|g" "$dir/usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" "$dir/build"
	ln -sr "$(find "$dir" -type f -name 'vmlinuz*')" "$dir/vmlinuz"
	depmod -b "$dir" "$release"
}

unpack_backports() {
	apt_release=trixie
	unpack_kernel "linux-headers-amd64/$apt_release-backports" linux-{binary,modules,base}
	unpack_system "$dir/toolchain" make binutils dpkg pahole "$(dependencies "$headers" '^gcc-')"
}

# This flavour lacks 9p, by which guests see the host's files, so that is built from Debian's source.
unpack_cloud() {
	local source=$dir/source

	unpack_kernel linux-headers-6.12-cloud-amd64 linux-image
	unpack_packages "$source" linux-source-6.12
	tar -xf "$source/usr/src/linux-source-6.12.tar.xz" -C "$source" --strip-components=1 \
		linux-source-6.12/{net,fs}/9p
	echo 'obj-m += net/9p/ fs/9p/' >"$source/Kbuild"
	env -u MAKEFLAGS -u O make -s -j"$(nproc)" -C "$dir/build" M="$source" KCFLAGS=-g0 \
		CONFIG_DEBUG_INFO_BTF_MODULES= CONFIG_NET_9P=m CONFIG_NET_9P_VIRTIO=m CONFIG_9P_FS=m \
		modules >&2
	install -Dm644 -t "$dir/lib/modules/$release/extra" "$source"/{net,fs}/9p/*.ko
	rm -r "$source"
	depmod -b "$dir" "$release"
}

unpack_arm64() {
	local kbuild libraries

	apt_arch=arm64
	unpack_kernel linux-headers-6.12-arm64 linux-image
	mapfile -t libraries < <(grep -ohE '\S+-dev\b' "$here/packages/build.txt")
	unpack_system "$dir/system" busybox-static kmod util-linux mount procps stress-ng jq \
		e2fsprogs libc6-dev "${libraries[@]}"

	# kbuild's own programs run here.
	kbuild=$(dependencies "$headers" '^linux-kbuild-')
	apt_arch=amd64
	update_private_apt
	unpack_packages "$dir" "$kbuild"
}

fetch() {
	case $name in
	6.1) unpack_kernel linux-headers-amd64 linux-image ;;
	6.12 | 6.12-rt) unpack_kernel "linux-headers-$name-amd64" linux-image ;;
	backports) unpack_backports ;;
	cloud) unpack_cloud ;;
	arm64) unpack_arm64 ;;
	debug | frame-pointers) release=$("$here/build-kernel.sh" "$name" "$dir") ;;
	*) die "unknown kernel '$name'; choose 6.1, 6.12, 6.12-rt, backports, cloud, arm64, debug or frame-pointers" ;;
	esac
	echo "$release" >"$dir/release"
}

lock_cache "kernel-$name"
if [ -e "$here/$name.config" ] && ! cat "$here"/{guest,"$name"}.config | cmp -s - "$dir/options"; then
	rm -f "$dir/release"
fi
[ -e "$dir/release" ] || fetch
echo "$dir"
