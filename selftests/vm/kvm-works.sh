#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kvm-works.sh QEMU KERNEL-IMAGE: succeed if KVM can run a guest here. Inside some virtual
# machines /dev/kvm opens and then hangs the guest, so it takes a trial, once for each boot.
set -euo pipefail
# shellcheck source=selftests/tools/common.sh
. "$(dirname "$0")/../tools/common.sh"

[[ -r /dev/kvm && -w /dev/kvm ]] || exit 1

# With no root file system the kernel starts both CPUs, runs all of its own setup, and panics.
reaches_the_end() {
	local console

	console=$(timeout --foreground 5 "$1" -nodefaults -display none -no-reboot -accel kvm \
		-smp 2 -m 512 -kernel "$2" -append 'console=ttyS0 panic=-1 quiet' -serial stdio \
		</dev/null 2>/dev/null) && [[ $console = *'Unable to mount root'* ]]
}

verdict=$CACHE/kvm.$(</proc/sys/kernel/random/boot_id)
lock_cache kvm-trial
if [ ! -s "$verdict" ]; then
	rm -f "$CACHE"/kvm.*
	if reaches_the_end "$@"; then echo works; else echo fails; fi >"$verdict"
fi
[ "$(<"$verdict")" = works ]
