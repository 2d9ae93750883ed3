#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Unpack Debian's lttng-tools, once, and print where its files are. Installing
# the package would start a daemon.
set -euo pipefail
# shellcheck source=selftests/tools/common.sh
. "$(dirname "$0")/common.sh"

dir=$CACHE/lttng

lock_cache lttng
if [ ! -e "$dir/ready" ]; then
	rm -rf "$dir"
	update_private_apt
	unpack_packages "$dir" lttng-tools
	touch "$dir/ready"
fi
echo "$dir/usr"
