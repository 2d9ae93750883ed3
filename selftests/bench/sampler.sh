#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# sampler.sh BUILD: what a pass of the sampler costs beside reading /proc. Runs in a guest
# whose clock counts instructions.
set -euo pipefail
[ -n "${KONTEND_IN_GUEST:-}" ] || { echo "this loads modules: use make bench" >&2; exit 1; }

insmod "$1/module/$(uname -r)/kontend.ko" totals=0
echo 1 >/proc/sys/kernel/sched_schedstats
echo "Instructions for each thread in one pass, with the reader's, on Linux $(uname -r)"
exec "$1/selftests/bench/sampler_cost"
