#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# build-arm64.sh BUILD: cross-build the library, the command and the guests' tests in
# BUILD/arm64, against the arm64 guest's own libraries.
set -euo pipefail
top=$(readlink -f "$(dirname "$0")/../..")

build=$1/arm64
system=$("$top/selftests/tools/fetch-kernel.sh" arm64)/system
export PKG_CONFIG_SYSROOT_DIR=$system
export PKG_CONFIG_LIBDIR=$system/usr/lib/aarch64-linux-gnu/pkgconfig:$system/usr/share/pkgconfig
make=(make -s -j"$(nproc)" CC="aarch64-linux-gnu-gcc-12 --sysroot=$system" AR=aarch64-linux-gnu-ar)

mkdir -p "$build"
ln -sfn ../module "$build/module"
"${make[@]}" -C "$top/userland" O="$build"
"${make[@]}" -C "$top/selftests" BUILD="$build" guest-programs
