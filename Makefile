# SPDX-License-Identifier: GPL-2.0-only
# The front door for every task: see "make help". Nothing here loads a module
# outside a QEMU guest, unless "make bench" is told to.

O ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
KERNELS ?= 6.1 6.12
PREFIX ?= /usr/local

override O := $(abspath $(O))
TOOLS := selftests/tools
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
export PREFIX DESTDIR WERROR
MAKEFLAGS += --no-print-directory

.PHONY: all module userland install uninstall deb deps guests selftests demo check check-all fuzz \
	soak bench lint format docs clean help

all: userland
	@$(MAKE) module

module:
	@$(TOOLS)/build-module.sh "$(KDIR)" $(O)

userland:
	@$(MAKE) $(JOBS) -C userland O=$(O)

install: userland
	@$(MAKE) -C userland O=$(O) install
	@userland/packaging/install-module.sh install "$(KDIR)" $(O)

uninstall:
	@$(MAKE) -C userland O=$(O) uninstall
	@userland/packaging/install-module.sh uninstall

deb: deps
	@userland/packaging/build-deb.sh $(O)

deps:
	@$(TOOLS)/deps.sh

# The module and the fixture, for each kernel that the guests boot.
guests: deps
	@set -e; for kernel in $(KERNELS); do \
		dir=$$($(TOOLS)/fetch-kernel.sh $$kernel); \
		$(TOOLS)/build-module.sh "$$dir/build" $(O) fixture; \
	done

selftests: guests
	@$(MAKE) userland
	@$(MAKE) $(JOBS) -C selftests BUILD=$(O)
	$(if $(filter arm64,$(KERNELS)),@$(TOOLS)/build-arm64.sh $(O))

demo: KERNELS = 6.12
demo: guests
	@$(MAKE) userland
	@selftests/vm/run.sh -k $(KERNELS) selftests/demo.sh $(O)

check: selftests
	@selftests/check.sh $(O) "host $(KERNELS)" $(TESTS)

check-all: deps
	@selftests/check-all.sh $(O) "$(PLACES)" $(TESTS)

fuzz: KERNELS = 6.12
fuzz: selftests
	@selftests/fuzz/run.sh $(O) $(TARGETS)

soak: KERNELS = 6.12
soak: selftests
	@selftests/soak.sh $(O)

bench: selftests
	@selftests/bench/run.sh $(O) $(BENCHES)

lint: deps
	@$(TOOLS)/lint.sh $(O) $(FILES)

format:
	git ls-files -co --exclude-standard '*.c' '*.h' '*.cc' | xargs clang-format -i

docs: deps
	sphinx-build -q -W -d $(O)/doctrees Documentation $(O)/html

clean:
	rm -rf $(addprefix $(O)/,kontend lib* module userland examples selftests arm64 deb fuzz results html doctrees lint)

help:
	@echo 'make            build the command, the library and the module (for KDIR=) in build/'
	@echo 'make userland   build all but the module'
	@echo 'make install    install them (PREFIX=, DESTDIR=)'
	@echo 'make uninstall  remove them again'
	@echo 'make deb        build Debian packages'
	@echo 'make deps       install the Debian packages that building and testing need'
	@echo 'make demo       profile a real workload in a QEMU guest'
	@echo 'make check      run the tests, in QEMU guests (KERNELS=, TESTS=)'
	@echo 'make check-all  run them on every kernel, a debug one too (PLACES=, RESUME=1)'
	@echo 'make fuzz       fuzz each parser (TARGETS=, FUZZ_SECONDS=)'
	@echo 'make soak       record half an hour of stress, in a QEMU guest'
	@echo 'make bench      measure the costs beside perf and ftrace (BENCHES=)'
	@echo 'make lint       run the linters and static checks (FILES=)'
	@echo 'make format     reformat the C files'
	@echo 'make docs       build the manual in build/html'
	@echo 'make clean      remove what was built'
