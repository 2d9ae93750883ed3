# SPDX-License-Identifier: GPL-2.0-only
# The programs of runtimes_test.sh, whose compilers and libraries no other test needs.

OUTPUT := $(BUILD)/selftests/long/runtimes
$(shell mkdir -p $(OUTPUT))

all: $(addprefix $(OUTPUT)/,libraries rust_locks go_locks Monitors.class)

$(OUTPUT)/libraries: libraries.cc ../../helpers/rival.h
	$(CXX) -std=c++20 -O2 -Wall -fopenmp -I../.. -o $@ $< \
		$(shell pkg-config --libs absl_synchronization tbb)

$(OUTPUT)/rust_locks: rust_locks.rs
	rustc --edition 2021 -O -o $@ $<

$(OUTPUT)/go_locks: go_locks.go
	GOCACHE=$(OUTPUT)/go-cache CGO_ENABLED=0 go build -o $@ $<

$(OUTPUT)/Monitors.class: Monitors.java
	javac -d $(OUTPUT) $<
