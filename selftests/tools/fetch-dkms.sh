#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Download Debian's DKMS, once, and print the package's path. It is for guests to install.
set -euo pipefail
# shellcheck source=selftests/tools/common.sh
. "$(dirname "$0")/common.sh"

dir=$CACHE/dkms

lock_cache dkms
if ! compgen -G "$dir/dkms_*.deb" >/dev/null; then
	mkdir -p "$dir"
	update_private_apt
	(cd "$dir" && private_apt apt-get -qq download dkms >&2)
fi
compgen -G "$dir/dkms_*.deb"
