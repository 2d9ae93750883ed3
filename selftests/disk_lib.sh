# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# File systems and disks in a guest. Source this after lib.sh.

# Kernels are unpacked beside the source that the harness comes from.
KERNEL_ROOT=$(echo "$KSELFTEST"/../../../../kernel-*/lib/modules/"$(uname -r)")/../../..
export DISK=/dev/nullb0

# mount_slow_disk MILLISECONDS SIZE: the directory "disk" gets an ext4 whose requests each take
# that long. The case must end with remove_slow_disk.
mount_slow_disk() {
	modprobe -d "$KERNEL_ROOT" ext4 || skip 'this kernel has no ext4'
	# Later kernels have this checksum built in.
	modprobe -q -d "$KERNEL_ROOT" crc32c_generic || :
	modprobe -d "$KERNEL_ROOT" null_blk gb=1 memory_backed=1 irqmode=2 completion_nsec="$1"000000 ||
		skip 'this kernel has no null_blk'
	mkdir disk
	mkfs.ext4 -q -b 4096 $DISK "$2" >/dev/null
	mount -o noinit_itable $DISK disk
}

remove_slow_disk() {
	[ -d /sys/module/null_blk ] || return 0
	umount $DISK || :
	rmmod null_blk
}
