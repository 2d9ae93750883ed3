#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Install whichever of the Debian packages in packages/*.txt this machine lacks.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=selftests/tools/common.sh
. "$here/common.sh"

command -v dpkg-query >/dev/null ||
	die "this is not Debian: install the equivalents of $here/packages/*.txt yourself"

mapfile -t missing < <(comm -23 <(sed 's/#.*//' "$here"/packages/*.txt | xargs -n1 | sort -u) \
	<(dpkg-query -Wf '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort -u))
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=()
if [ "$(id -u)" != 0 ]; then
	command -v sudo >/dev/null || die "run as root: apt-get install ${missing[*]}"
	as_root=(sudo)
fi
say "installing ${missing[*]}"
lock_cache deps
"${as_root[@]}" apt-get -qq update
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
	apt-get -qq -y --no-install-recommends install "${missing[@]}" >"$CACHE/deps.log" ||
	die "apt-get failed; see $CACHE/deps.log"
