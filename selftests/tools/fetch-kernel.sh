#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Unpack a stock Debian kernel into the cache, once, and print its directory:
#
#   vmlinuz   the image       build     the headers, for KDIR=
#   release   its uname -r    lib/      its modules
set -euo pipefail
# shellcheck source=selftests/tools/common.sh
. "$(dirname "$0")/common.sh"

case ${1:-} in
6.1) flavour=amd64 ;;
6.12) flavour=6.12-amd64 ;;
6.12-rt) flavour=6.12-rt-amd64 ;;
*) die "unknown kernel '${1:-}'; choose 6.1, 6.12 or 6.12-rt" ;;
esac
dir=$CACHE/kernel-$1

dependencies() {
	private_apt apt-cache depends "$1" | awk -v want="$2" '/Depends:/ && $2 ~ want { print $2 }'
}

lock_cache "kernel-$1"
if [ ! -e "$dir/release" ]; then
	rm -rf "$dir"
	update_private_apt
	headers=$(dependencies "linux-headers-$flavour" '^linux-headers-')
	release=${headers#linux-headers-}
	mapfile -t support < <(dependencies "$headers" '^linux-(headers|kbuild)-')
	unpack_packages "$dir" "linux-image-$release" "$headers" "${support[@]}"

	if [ ! -d "$dir/lib" ]; then
		ln -s usr/lib "$dir/lib"
	fi
	sed -i "s|/usr/src/|$dir/usr/src/|g" "$dir/usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" "$dir/build"
	ln -s "boot/vmlinuz-$release" "$dir/vmlinuz"
	depmod -b "$dir" "$release"
	echo "$release" >"$dir/release"
fi
echo "$dir"
