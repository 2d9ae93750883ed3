#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# sampler.sh BUILD: what a pass of the sampler costs beside reading /proc. Runs in a guest
# whose clock counts instructions.
# shellcheck source=selftests/bench/common.sh
. "$(dirname "$0")/common.sh"

insmod "$modules/kontend.ko" totals=0
echo 1 >/proc/sys/kernel/sched_schedstats
echo "$unit for each thread in one pass, with the reader's, on Linux $(uname -r)"
sampler_cost
