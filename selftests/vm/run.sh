#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Boot a Debian kernel in QEMU, run one command there as root, in the
# current directory, and exit with its status. The guest sees the host's files
# but cannot change them, and has no network.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=selftests/tools/common.sh
. "$here/../tools/common.sh"

usage() {
	cat >&2 <<-EOT
		usage: $0 [OPTION...] COMMAND [ARGUMENT...]
		  -k KERNEL   6.1, 6.12 (default), 6.12-rt, backports, arm64 or debug
		  -c CPUS     guest CPUs (default 2)
		  -H          show the hypervisor CPU flag, which selects test-and-set spinlocks
		  -i          count instructions: the guest's cycle counter ticks once for each
		  -1          emulate all CPUs in one thread, so that patching kernel text is safe
		  -s          share the host with other such guests, where timing does not matter
		  -p PLUGIN   load this QEMU plugin
		  -a TEXT     add to the kernel's command line
		  -o DIR      keep what the guest writes to /run/vm/out, and its console, in DIR
		  -t SECONDS  fail after this long (default 600)
	EOT
	exit 2
}

name=6.12 cpus=2 hypervisor=- append='' out='' seconds=600 share=() plugin=()
accel=(-accel "tcg,thread=multi")
while getopts k:c:Hi1sp:a:o:t: option; do
	case $option in
	k) name=$OPTARG ;;
	c) cpus=$OPTARG ;;
	H) hypervisor=+ ;;
	i) accel=(-accel tcg -icount "shift=0,sleep=off") ;;
	1) accel=(-accel "tcg,thread=single") ;;
	s) share=(--shared) ;;
	p) plugin=(-plugin "$OPTARG") ;;
	a) append=$OPTARG ;;
	o) out=$OPTARG ;;
	t) seconds=$OPTARG ;;
	*) usage ;;
	esac
done
shift $((OPTIND - 1))
[ $# -gt 0 ] || usage

kernel=$("$here/../tools/fetch-kernel.sh" "$name")
if [ "$name" = arm64 ]; then
	qemu=$("$here/../tools/fetch-qemu.sh" aarch64)
	machine=(-machine "virt,gic-version=3" -cpu cortex-a72)
	append="console=ttyAMA0 $append"
else
	qemu=$("$here/../tools/fetch-qemu.sh" x86_64)
	machine=(-cpu "qemu64,+rdtscp,+cx16,${hypervisor}hypervisor")
	# A guest is slow to interpret the ACPI tables that this would need.
	machine+=(-global PIIX4_PM.acpi-root-pci-hotplug=off)
	append="console=ttyS0 tsc=reliable no_timer_check $append"
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=${out:-$work/out}
mkdir -p "$out" "$work/root/bin" "$work/root/modules"
rm -f "$out/status"

# Number the modules in dependency order, for init to load in turn.
number=10
while read -r module; do
	number=$((number + 1))
	xz -dcf "$module" >"$work/root/modules/$number.ko"
done < <(modprobe -d "$kernel" -S "$(<"$kernel/release")" -C /dev/null -a --show-depends \
	virtio_pci virtio_console 9pnet_virtio 9p overlay | awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
if [ -d "$kernel/system" ]; then
	ln -s "$(readlink -f "$kernel/system")" "$work/root/system"
	cp "$kernel/system/bin/busybox" "$work/root/bin"
else
	cp /bin/busybox "$work/root/bin"
fi
for applet in cp dmesg grep insmod ip ln mkdir mount poweroff readlink switch_root; do
	ln -s busybox "$work/root/bin/$applet"
done
cp "$here/init" "$here/supervise" "$work/root"
printf 'cd %q && exec %s\n' "$PWD" "$(printf '%q ' "$@")" >"$work/root/command"
(cd "$work/root" && find . | cpio -o -H newc --quiet) >"$work/initramfs"

# CPUs that wait for each other need the host's cores to themselves: one such guest at a time.
[ "$cpus" = 1 ] || lock_cache guest "${share[@]}"

# boot ATTEMPTS-LEFT
boot() {
	qemu_status=0
	timeout --foreground "$seconds" "$qemu" -nodefaults -display none -no-reboot \
		"${accel[@]}" "${plugin[@]}" "${machine[@]}" -smp "$cpus" -m 2G \
		-kernel "$kernel/vmlinuz" -initrd "$work/initramfs" \
		-append "loglevel=5 panic=-1 panic_on_warn=1 oops=panic cryptomgr.notests attempts_left=$1 $append" \
		-serial "file:$out/console" \
		-device virtio-serial-pci -device virtserialport,chardev=output \
		-chardev file,id=output,path=/dev/stdout \
		-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
		-virtfs "local,path=$out,mount_tag=out,security_model=none" \
		</dev/null | cat || qemu_status=$?
}

# When one CPU patches kernel text while QEMU translates it for another,
# the passing breakpoint can stay in the translation. The oops then blames an int3
# that its own dump of the code does not have: the emulator's fault, not the guest's.
ran_stale_breakpoint() {
	grep -aq 'int3: 0000' "$out/console" &&
		grep -am1 'Code: ' "$out/console" | grep -aqv ' cc <'
}

for attempts_left in 2 1 0; do
	boot $attempts_left
	! grep -aq 'init: the clock is miscalibrated' "$out/console" || continue
	if [ $attempts_left = 0 ] || ! ran_stale_breakpoint; then
		break
	fi
	printf '\n# restart: QEMU ran a breakpoint that was no longer there\n'
done

complaints='WARNING:|BUG:|UBSAN:|Oops|Call [Tt]race:|detected stall|blocked for more than'

fail() {
	grep -aE -m1 -B5 -A120 "$complaints" "$out/console" >&2 || tail -n 80 "$out/console" >&2
	die "$*"
}

[ "$qemu_status" != 124 ] || fail "the guest hung: no result after $seconds s"
[ -s "$out/status" ] || fail "the guest stopped without a result"
if grep -aqE "$complaints" "$out/console"; then
	fail "the guest's kernel complained"
fi
exit "$(<"$out/status")"
