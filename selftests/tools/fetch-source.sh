#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Unpack the parts of Debian's kernel source that no binary package has (the
# kselftest harness, checkpatch and perf's source), once, and print where.
set -euo pipefail
# shellcheck source=selftests/tools/common.sh
. "$(dirname "$0")/common.sh"

dir=$CACHE/source

lock_cache source
if [ ! -e "$dir/ready" ]; then
	rm -rf "$dir"
	update_private_apt
	unpack_packages "$dir/package" linux-source-6.12
	tar -xf "$dir/package/usr/src/linux-source-6.12.tar.xz" -C "$dir" --strip-components=1 \
		linux-source-6.12/{Makefile,LICENSES,scripts,tools,include,lib,kernel/bpf,arch/{x86,arm64}}
	rm -r "$dir/package"
	touch "$dir/ready"
fi
echo "$dir"
