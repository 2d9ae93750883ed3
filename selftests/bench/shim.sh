#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# shim.sh BUILD: what the pthread shim adds to a lock, natively.
LD_PRELOAD=$1/libkontend-pthread.so exec "$1/selftests/bench/lock_cost"
