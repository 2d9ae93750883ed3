#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# agent.sh PID FILE: watch a process's memory through that file of /proc, as monitoring agents do.

while mapfile <"/proc/$1/$2"; do
	sleep 0.1
done
