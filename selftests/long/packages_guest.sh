#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# packages_guest.sh TOP KDIR: the guest's part of packages_test.sh, where the packages are.
set -eEuo pipefail
trap 'echo "line $LINENO failed: $BASH_COMMAND"' ERR
[ -n "${KONTEND_IN_GUEST:-}" ] || { echo "this loads modules: use make check-all" >&2; exit 1; }

top=$1 kdir=$2 packages=$PWD release=$(uname -r)
examples=/usr/share/doc/libkontend-dev/examples
cd "$(mktemp -d)"

step() {
	echo "[$SECONDS s] $*"
}

leaves_nothing() {
	local left

	left=$(find /usr/{bin,src,include,include/linux,share/doc,share/man/man?} /usr/lib/x86_64-linux-gnu \
		/lib/systemd/system /var/lib/dkms -maxdepth 1 -name '*kontend*'
		find "/lib/modules/$release/" -name 'kontend*')
	[ -z "$left" ] || { echo "left behind: $left"; false; }
}

# as_service UNIT &: its command, with its environment and no more than its capabilities.
as_service() {
	local unit=/lib/systemd/system/$1.service capabilities

	capabilities=$(sed -n 's/^CapabilityBoundingSet=//p' "$unit" | sed 's/CAP_/+/g; y/ /,/' | tr '[:upper:]' '[:lower:]')
	sed -n 's/^Environment=//p' "$unit" | xargs printf '%s\n' >"$1.env"
	mapfile -t variables <"$1.env"
	exec env STATE_DIRECTORY="$PWD" "${variables[@]}" setpriv --bounding-set "-all,$capabilities" \
		--inh-caps "-all,$capabilities" --ambient-caps "-all,$capabilities" "${@:2}" \
		sh -c "exec $(sed -n 's/^ExecStart=//p' "$unit")"
}

eventually() {
	for _ in {1..120}; do
		! "$@" || return 0
		sleep 0.5
	done
	false
}

is_recording() {
	kontend status --json | jq -e '.recorders > 0' >/dev/null
}

mkdir -p "/lib/modules/$release"
ln -s "$kdir" "/lib/modules/$release/build"
# The host's own settings may leave out documentation, or index it at length.
rm -f /etc/dpkg/dpkg.cfg.d/* /var/lib/man-db/auto-update

step 'installing, and building the module'
dpkg -i "$packages"/*.deb >log 2>&1 || { cat log /var/lib/dkms/kontend/*/build/make.log; false; }
dkms status kontend | grep "$release.*installed"
[ ! -d /sys/module/kontend ]
[ -z "$(find /etc/systemd -name 'kontend*')" ]

step measuring
kontend doctor
kontend stat --json -o stat.json -- stress-ng -q -t 2 --mmap 2 --pipe 2
jq -e '.totals.count > 0 and any(.rows[]; .named_by == "member" or .named_by == "symbol")' stat.json
[ ! -d /sys/module/kontend ]

step 'building the examples'
read -ra flags < <(pkg-config --cflags --libs kontend)
for source in "$examples"/*.c; do
	cc -Wall -Werror -o "$(basename "$source" .c)" "$source" "${flags[@]}"
done
c++ -Wall -Werror -o workers "$examples/workers.cc" "${flags[@]}"
./orders >/dev/null 2>timers
grep -q '^Events:' timers
kontend stat --user-locks --json -o workers.json -- ./workers >/dev/null 2>&1
cp -r "$examples/module" .
make -s -C "/lib/modules/$release/build" M="$PWD/module" CONFIG_DEBUG_INFO_BTF_MODULES= modules
kontend load
insmod module/kontend_example.ko
kontend timers | grep '^queue: '
rmmod kontend_example

step "running the services' commands"
as_service kontend-serve --reuid 61234 --regid 61234 --clear-groups &
eventually curl -sf -o metrics http://127.0.0.1:9747/metrics
grep -q '^kontend_wait_seconds_total' metrics
kill $! && wait $!
as_service kontend-flight &
eventually is_recording
sleep 2
kill -USR1 $!
eventually compgen -G 'trigger-*.kontend'
kill $! && wait $!
kontend unload

step removing
cp "$(modinfo -n kontend)" "/usr/src/kontend/$release/Module.symvers" .
dpkg --purge kontend kontend-dkms libkontend-dev libkontend0 >log 2>&1 || { cat log; false; }
leaves_nothing

step 'the module again, without dpkg'
# One build is enough: DKMS is given that one.
echo "MAKE[0]=\"cp $PWD/kontend.ko $PWD/Module.symvers .; :\"" >/etc/dkms/kontend.conf
"$top/userland/packaging/install-module.sh" install "$kdir" /nonexistent >log 2>&1 || { cat log; false; }
dkms status kontend | grep "$release.*installed"
cmp Module.symvers "/usr/src/kontend/$release/Module.symvers"
modprobe kontend
rmmod kontend
"$top/userland/packaging/install-module.sh" uninstall >log 2>&1 || { cat log; false; }
leaves_nothing
step 'done'
