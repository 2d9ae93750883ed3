#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# build-manpages.sh BUILD DIRECTORY: the manual's reference pages through Sphinx, and a page
# for each subcommand from its --help.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
kontend=$1/kontend pages=$2

command -v sphinx-build >/dev/null ||
	{ echo "the man pages need Sphinx; run 'make deps'" >&2; exit 1; }
sphinx-build -q -b man -d "$1/doctrees" -D version="$("$kontend" --version | cut -d' ' -f2)" \
	"$here/../../Documentation" "$pages"

for name in $("$kontend" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'); do
	"$kontend" "$name" --help | awk -v name="$name" -v release="$("$kontend" --version)" \
		-f "$here/help-to-man.awk" >"$pages/kontend-$name.1"
done
