#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Print the path of a jq that starts quickly. Bookworm's 1.6 takes an emulated guest half a
# second each time, so unpack trixie's with the libraries that it needs.
set -euo pipefail
# shellcheck source=selftests/tools/common.sh
. "$(dirname "$0")/common.sh"

if [ "$(jq --version)" != jq-1.6 ]; then
	command -v jq
	exit
fi

dir=$CACHE/jq
libraries=$dir/usr/lib/x86_64-linux-gnu

lock_cache jq
if [ ! -x "$dir/jq" ]; then
	rm -rf "$dir"
	apt_release=trixie
	update_private_apt
	unpack_packages "$dir" jq libjq1 libonig5 libc6
	printf '#!/bin/sh\nexec %q --library-path %q %q "$@"\n' \
		"$libraries/ld-linux-x86-64.so.2" "$libraries" "$dir/usr/bin/jq" >"$dir/jq"
	chmod +x "$dir/jq"
fi
echo "$dir/jq"
