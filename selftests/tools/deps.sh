#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# deps.sh LIST...: install whichever Debian packages in packages/LIST.txt this machine lacks.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=selftests/tools/common.sh
. "$here/common.sh"

lists=("${@/#/$here/packages/}")
wanted=$(sed 's/#.*//' "${lists[@]/%/.txt}" | xargs -n1 | sort -u)
command -v dpkg-query >/dev/null ||
	die "this is not Debian: install the equivalents of these yourself: ${wanted//$'\n'/ }"

mapfile -t missing < <(comm -23 <(echo "$wanted") \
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
	apt-get -qq -y --no-install-recommends install "${missing[@]}" &>"$CACHE/deps.log" ||
	die "apt-get failed; see $CACHE/deps.log"
