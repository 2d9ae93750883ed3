#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# fetch-qemu.sh [x86_64 | aarch64]
#
# Print the path of a QEMU that is safe to patch kernel text under. Before 8.1 one
# guest CPU can go on running code that another has replaced, so that attaching a
# probe sometimes ends in an int3 oops. Bookworm's is that old: unpack its backport,
# which finds its libraries and firmware among the installed one's.
set -euo pipefail
# shellcheck source=selftests/tools/common.sh
. "$(dirname "$0")/common.sh"

program=qemu-system-${1:-x86_64}
package=qemu-system-x86
[ "$program" = qemu-system-x86_64 ] || package=qemu-system-arm
dir=$CACHE/$package

installed=$("$program" --version | awk 'NR == 1 { print $4 }')
if dpkg --compare-versions "$installed" ge 8.1; then
	command -v "$program"
	exit
fi

lock_cache $package
if [ ! -e "$dir/ready" ]; then
	update_private_apt
	unpack_packages "$dir" {$package,qemu-system-common}/bookworm-backports
	"$dir/usr/bin/$program" --version >/dev/null
	touch "$dir/ready"
fi
echo "$dir/usr/bin/$program"
