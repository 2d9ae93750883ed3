#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# rpm_guest.sh BUILD KDIR DKMS-PACKAGE: the guest's part of rpm_test.sh.
set -eEuo pipefail
trap 'echo "line $LINENO failed: $BASH_COMMAND"' ERR
[ -n "${KONTEND_IN_GUEST:-}" ] || { echo "this loads modules: use make check-all" >&2; exit 1; }

build=$1 kdir=$2 release=$(uname -r)
cd "$(mktemp -d)"

dpkg --fsys-tarfile "$3" | tar -x --keep-directory-symlink -C /
mkdir -p "/lib/modules/$release"
ln -s "$kdir" "/lib/modules/$release/build"
# packages_guest.sh has DKMS compile this same source. Here it is given the result.
echo "MAKE[0]=\"cp $build/module/$release/kontend.ko $build/module/$release/Module.symvers .; :\"" \
	>/etc/dkms/kontend.conf

rpm -i --nodeps --force-debian "$build"/rpm/*[^c].rpm >log 2>&1 || { cat log; false; }
dkms status kontend | grep "$release.*installed" || { cat log; false; }
[ ! -d /sys/module/kontend ]
/usr/bin/kontend stat --user-locks --json -o stat.json -- true
jq -e '.nodes[0].duration_ns > 0' stat.json >/dev/null

rpm -e --nodeps --force-debian kontend{,-dkms,-libs,-devel} >log 2>&1 || { cat log; false; }
left=$(find /usr/{bin,src,include,lib64,share/doc} /var/lib/dkms -maxdepth 1 -name '*kontend*'
	find "/lib/modules/$release/" -name 'kontend*')
[ -z "$left" ] || { echo "left behind: $left"; false; }
