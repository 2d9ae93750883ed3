#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# demo.sh BUILD: build kontend, boot a guest, stage a stall in it, and explain that.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
build=$1

if [ -z "${KONTEND_IN_GUEST:-}" ]; then
	echo "1. Getting the packages and the guest's kernel"
	"$here/tools/deps.sh" build guest
	kernel=$("$here/tools/fetch-kernel.sh" 6.12)
	echo "2. Building the module, the command and a service to stall"
	"$here/tools/build-module.sh" "$kernel/build" "$build"
	make -s -C "$here/.." O="$build" userland
	cc -O2 -Wall -pthread -o "$build/checkout" "$here/demo/checkout.c"
	echo "3. Booting the guest"
	# With a clock that counts instructions, the stall is the same on any host.
	exec "$here/vm/run.sh" -s -I -k 6.12 "$here/demo.sh" "$build"
fi

# kontend loads the module itself.
PATH=$build:$PATH
cd "$TMPDIR"

echo "4. Staging a stall on Debian's stock $(uname -r): a service takes orders, while a monitoring"
echo "   agent with a fifth of a CPU reads its /proc/PID/smaps"
read -r service < <(checkout)
"$here/long/hunts/agent.sh" "$service" smaps &
trap 'kill $! "$service"' EXIT
group=/sys/fs/cgroup/monitoring
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir $group
echo $! >$group/cgroup.procs
echo '20000 100000' >$group/cpu.max

command=(kontend stat -d 10 -n 3)
printf '\n# %s\n' "${command[*]}"
"${command[@]}"
