#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# symvers.sh keep|remove RELEASE: the Module.symvers that other modules build against.
# It is kept from the current directory, where kontend.ko has just been built.
set -eu
directory=${DESTDIR:-}/usr/src/kontend/$2

if [ "$1" = keep ]; then
	mkdir -p "$directory"
	awk '$3 ~ /(^|\/)kontend$/' Module.symvers >"$directory/Module.symvers"
else
	rm -rf "$directory"
fi
