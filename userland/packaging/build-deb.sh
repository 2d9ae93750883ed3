#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# build-deb.sh BUILD: build the Debian packages in BUILD/deb, from a copy of the tree.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
top=$(readlink -f "$here/../..")
version=$("$here/version.sh")
out=$1/deb
tree=$out/kontend-$version

rm -rf "$out"
mkdir -p "$tree"
cp -a "$top"/{Kbuild,Makefile,README.md,COPYING,Documentation,module,uapi,userland} "$here/debian" "$tree"

# The last commit's time makes the build repeatable.
time=${SOURCE_DATE_EPOCH:-$(git -C "$top" log -1 --format=%ct 2>/dev/null || date +%s)}
cat >"$tree/debian/changelog" <<EOT
kontend ($version) unstable; urgency=medium

  * See changelog.rst among the documents for what has changed.

 -- $(sed -n 's/^Maintainer: //p' "$here/debian/control")  $(date -R -u -d "@$time")
EOT

(cd "$tree" && env -u MAKEFLAGS -u O -u PREFIX -u DESTDIR -u WERROR dpkg-buildpackage -b -uc) \
	>"$out/log" 2>&1 || { tail -n 40 "$out/log" >&2; exit 1; }
rm -rf "$tree"
ls "$out"/*.deb
