#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# demo.sh BUILD: build kontend, boot a guest, and profile a workload in it.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
build=$1

if [ -z "${KONTEND_IN_GUEST:-}" ]; then
	echo "1. Getting the packages and the guest's kernel"
	"$here/tools/deps.sh" build guest
	kernel=$("$here/tools/fetch-kernel.sh" 6.12)
	echo "2. Building the module and the command"
	"$here/tools/build-module.sh" "$kernel/build" "$build"
	make -s -C "$here/.." O="$build" userland
	echo "3. Booting the guest"
	exec "$here/vm/run.sh" -k 6.12 "$here/demo.sh" "$build"
fi

# kontend loads the module itself.
PATH=$build:$PATH
cd "$TMPDIR"

echo "4. Measuring on Debian's stock $(uname -r); emulated CPUs make for long waits"
command=(kontend stat -n 15 -- stress-ng -q -t 10 --open 2 --pipe 2 --mmap 2 --sock 2)
printf '\n# %s\n' "${command[*]}"
"${command[@]}"
