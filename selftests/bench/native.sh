#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# native.sh BUILD: the module's stack walk, tables and ring, compiled for user space and timed on
# this machine's own processor, where cache misses and atomics have their real price.
set -euo pipefail

make -s -C "$(dirname "$0")/native" BUILD="$1"
exec "$1/selftests/native/hot_paths"
