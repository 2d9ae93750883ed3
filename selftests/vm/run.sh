#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Boot a Debian kernel in QEMU, run one command there as root, in the
# current directory, and exit with its status. The guest sees the host's files
# but cannot change them, and has no network. It runs under KVM where that works,
# unless an option needs the emulator.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=selftests/tools/common.sh
. "$here/../tools/common.sh"

usage() {
	cat >&2 <<-EOT
		usage: $0 [OPTION...] COMMAND [ARGUMENT...]
		  -k KERNEL   6.1, 6.12 (default), 6.12-rt, backports, cloud, arm64, debug
		              or frame-pointers
		  -c CPUS     guest CPUs (default 2)
		  -N          give each of two CPUs a NUMA node
		  -H          show the hypervisor CPU flag, which selects test-and-set spinlocks
		  -i          count instructions: the guest's cycle counter ticks once for each
		  -I          the same at 4 ns each, and in real time while all of its CPUs are idle
		  -1          if emulated, run all CPUs in one thread of the host
		  -s          share the host with other such guests; a benchmark's does not
		  -S          boot systemd, and run the command as a service
		  -p PLUGIN   load this QEMU plugin
		  -a TEXT     add to the kernel's command line
		  -o DIR      keep what the guest writes to /run/vm/out, and its console, in DIR
		  -t SECONDS  fail after this long (default 600)
	EOT
	exit 2
}

name=6.12 cpus=2 hypervisor=- append='' out='' seconds=600 share=() plugin=()
accel=() cycle_khz='' threads=multi systemd='' numa=()
while getopts k:c:NHiI1sSp:a:o:t: option; do
	case $option in
	k) name=$OPTARG ;;
	c) cpus=$OPTARG ;;
	N)
		for node in 0 1; do
			numa+=(-object "memory-backend-ram,id=ram$node,size=1G")
			numa+=(-numa "node,memdev=ram$node,cpus=$node")
		done
		cpus=2,sockets=2
		;;
	H) hypervisor=+ ;;
	i) accel=(-accel tcg -icount "shift=0,sleep=off") cycle_khz=1000000 ;;
	I) accel=(-accel tcg -icount shift=2) cycle_khz=1000000 ;;
	1) threads=single ;;
	s) share=(--shared) ;;
	S) systemd=yes ;;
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
	# KVM stays hidden, so that a guest has the same clock and spinlocks under either.
	machine=(-cpu "qemu64,+rdtscp,+cx16,kvm=off,${hypervisor}hypervisor")
	# A guest is slow to interpret the ACPI tables that this would need.
	machine+=(-global PIIX4_PM.acpi-root-pci-hotplug=off)
	# A busy host would spoil the guest's own measuring of its cycle counter, which is the host's.
	[ -n "$cycle_khz" ] || cycle_khz=$(awk '/^bogomips/ { printf "%d", $3 * 500; exit }' /proc/cpuinfo)
	append="console=ttyS0 tsc=reliable tsc_early_khz=$cycle_khz no_timer_check $append"
	if [ ${#accel[@]}${#plugin[@]} = 00 ] && "$here/kvm-works.sh" "$qemu" "$kernel/vmlinuz"; then
		accel=(-accel kvm)
	fi
fi
# QEMU can abort if one CPU moves a PCI device's memory while another runs, so init starts the others.
[[ $append = *maxcpus=* ]] || append="maxcpus=1 noreplace-smp start_cpus=yes $append"
[ ${#accel[@]} != 0 ] || accel=(-accel "tcg,thread=$threads")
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
for applet in cp insmod ip ln mkdir mount poweroff readlink switch_root; do
	ln -s busybox "$work/root/bin/$applet"
done
cp "$here/init" "$here/supervise" "$work/root"
[ -z "$systemd" ] || cp "$here/boot-systemd" "$work/root"
printf 'cd %q && exec %s\n' "$PWD" "$(printf '%q ' "$@")" >"$work/root/command"
(cd "$work/root" && find . | cpio -o -H newc --quiet) >"$work/initramfs"

# Timing CPUs that wait for each other needs the host's cores: one such guest at a time.
[ "$cpus" = 1 ] || lock_cache guest "${share[@]}"

boot() {
	qemu_status=0
	timeout --foreground "$seconds" "$qemu" -nodefaults -display none -no-reboot \
		"${accel[@]}" "${plugin[@]}" "${machine[@]}" -smp "$cpus" -m 2G "${numa[@]}" \
		-kernel "$kernel/vmlinuz" -initrd "$work/initramfs" \
		-append "loglevel=5 panic=-1 panic_on_warn=1 oops=panic cryptomgr.notests $append" \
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
	boot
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
