#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# build-rpm.sh BUILD [RPMBUILD-OPTION...]: build the RPM packages and their source in BUILD/rpm.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
top=$(readlink -f "$here/../..")
version=$("$here/version.sh")
out=$(readlink -m "$1/rpm")

rm -rf "$out"
mkdir -p "$out/SOURCES"
tar -czf "$out/SOURCES/kontend-$version.tar.gz" -C "$top" --transform "s|^|kontend-$version/|S" \
	Kbuild Makefile README.md COPYING Documentation module uapi userland
sed "s/@VERSION@/$version/" "$here/kontend.spec.in" >"$out/kontend.spec"

env -u MAKEFLAGS -u O -u PREFIX -u DESTDIR -u WERROR rpmbuild -ba --define "_topdir $out" "${@:2}" \
	"$out/kontend.spec" >"$out/log" 2>&1 || { tail -n 40 "$out/log" >&2; exit 1; }
mv "$out"/RPMS/*/*.rpm "$out"/SRPMS/*.rpm "$out"
rm -rf "$out"/{BUILD,BUILDROOT,RPMS,SOURCES,SPECS,SRPMS}
ls "$out"/*.rpm
