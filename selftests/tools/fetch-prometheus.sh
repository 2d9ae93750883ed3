#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Unpack Debian's Prometheus, once, and print where its programs are. Installing
# the package would start a server.
set -euo pipefail
# shellcheck source=selftests/tools/common.sh
. "$(dirname "$0")/common.sh"

dir=$CACHE/prometheus

lock_cache prometheus
if [ ! -e "$dir/ready" ]; then
	rm -rf "$dir"
	update_private_apt
	unpack_packages "$dir" prometheus
	touch "$dir/ready"
fi
echo "$dir/usr/bin"
