#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Print the directory that holds speedscope's page, fetching it with npm if need be.
set -euo pipefail
# shellcheck source=selftests/tools/common.sh
. "$(dirname "$0")/common.sh"

version=1.25.0
sha256=2831f1e0d26df914b477e522d78b8485511495a6af81a0b88158f8b48f9e0d03
dir=$CACHE/speedscope-$version

lock_cache speedscope
if [ ! -d "$dir" ]; then
	command -v npm >/dev/null || die "speedscope comes from npm: apt-get install npm"
	work=$(mktemp -d "$dir.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	cd "$work"
	timeout 60 npm pack --silent --ignore-scripts "speedscope@$version" >&2
	sha256sum --quiet -c <<<"$sha256  speedscope-$version.tgz" >&2
	tar xzf "speedscope-$version.tgz"
	mv package/dist/release "$dir"
fi
echo "$dir"
