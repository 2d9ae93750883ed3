#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# install-module.sh install KDIR BUILD | source | uninstall
#
# "source" puts in /usr/src what DKMS builds and the headers that other modules include.
# "install" adds the module: through DKMS where the machine has it, so that it follows kernel
# upgrades, and else as built for KDIR. All of it goes below DESTDIR, if that is set.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
top=$(readlink -f "$here/../..")
version=$("$here/version.sh")
source=${DESTDIR:-}/usr/src/kontend
PATH=$PATH:/usr/sbin:/sbin

uses_dkms() {
	[ -z "${DESTDIR:-}" ] && command -v dkms >/dev/null
}

install_source() {
	local file

	rm -rf "$source-$version"
	(cd "$top" && find Kbuild module uapi -type f -not -path 'module/example/*') |
		while read -r file; do
			install -Dm644 "$top/$file" "$source-$version/$file"
		done
	install -m755 -t "$source-$version" "$here/symvers.sh"
	sed "s/@VERSION@/$version/" "$here/dkms.conf.in" >"$source-$version/dkms.conf"
	install -Dm644 -t "$source/include/kontend" "$top"/module/include/kontend/*.h
	install -Dm644 -t "$source/include/linux" "$top"/uapi/linux/*.h
}

install_module() {
	local kdir=$1 build=$2 release

	# This also explains missing headers.
	if ! uses_dkms || [ ! -e "$kdir/Makefile" ]; then
		"$top/selftests/tools/build-module.sh" "$kdir" "$build"
	fi
	release=$(cut -d'"' -f2 "$kdir/include/generated/utsrelease.h")
	# DKMS would not build this kernel's module again. Those of other kernels stay.
	if uses_dkms && [[ $(dkms status "kontend/$version") = *", $release,"* ]]; then
		dkms remove "kontend/$version" -k "$release"
	fi
	install_source
	if uses_dkms; then
		dkms install "kontend/$version" -k "$release" --kernelsourcedir "$kdir"
		return
	fi
	install -Dm644 -t "${DESTDIR:-}/lib/modules/$release/extra" "$build/module/$release/kontend.ko"
	(cd "$build/module/$release" && "$here/symvers.sh" keep "$release")
	[ -n "${DESTDIR:-}" ] || depmod "$release"
}

uninstall() {
	local directory module

	for directory in "$source"-[0-9]*; do
		! uses_dkms || [ -z "$(dkms status "kontend/${directory##*-}")" ] ||
			dkms remove "kontend/${directory##*-}" --all
		rm -rf "$directory"
	done
	rm -rf "$source"
	for module in "${DESTDIR:-}"/lib/modules/*/extra/kontend.ko; do
		[ -e "$module" ] || continue
		rm "$module"
		[ -n "${DESTDIR:-}" ] || depmod "$(basename "${module%/extra/*}")"
	done
}

case ${1:-} in
install) install_module "$2" "$3" ;;
source) install_source ;;
uninstall) uninstall ;;
*)
	echo "usage: $0 install KDIR BUILD | source | uninstall" >&2
	exit 2
	;;
esac
