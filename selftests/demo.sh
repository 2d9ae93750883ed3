#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# demo.sh BUILD: what "make demo" runs in its guest. kontend loads the module itself.
set -euo pipefail
[ -n "${KONTEND_IN_GUEST:-}" ] || { echo "this loads the module: use make demo" >&2; exit 1; }

PATH=$1:$PATH
cd "$TMPDIR"

echo "A stock Debian kernel, $(uname -r), on emulated CPUs: expect long waits."
command=(kontend stat -n 15 -- stress-ng -q -t 10 --open 2 --pipe 2 --mmap 2 --sock 2)
printf '\n# %s\n' "${command[*]}"
"${command[@]}"
