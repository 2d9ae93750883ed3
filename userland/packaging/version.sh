#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Print the release's version, which the module's source holds for all of kontend.
exec grep -oP '^MODULE_VERSION."\K[^"]*' "$(dirname "$0")/../../module/main.c"
