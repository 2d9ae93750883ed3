# SPDX-License-Identifier: GPL-2.0-only
# The front door for every task: see "make help". Nothing here loads a module
# outside a QEMU guest, unless "make bench" is told to.

O ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local

override O := $(abspath $(O))
TOOLS := selftests/tools
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
export PREFIX DESTDIR WERROR
MAKEFLAGS += --no-print-directory

.PHONY: all module userland install uninstall deb rpm deps selftests demo check check-all fuzz \
	soak bench lint format docs reference clean help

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

deb:
	@$(TOOLS)/deps.sh build docs deb
	@userland/packaging/build-deb.sh $(O)

rpm:
	@userland/packaging/build-rpm.sh $(O)

deps:
	@$(TOOLS)/deps.sh build docs

# guest_modules KERNEL: its module, and all that tests and benchmarks load beside it.
guest_modules = dir=$$($(TOOLS)/fetch-kernel.sh $(1)) && $(TOOLS)/build-module.sh "$$dir/build" $(O) fixtures

selftests: userland
	@$(MAKE) -s $(JOBS) -C selftests BUILD=$(O)

demo:
	@selftests/demo.sh $(O)

check:
	@selftests/check.sh $(O) "$(PLACES)" $(TESTS)

check-all:
	@selftests/check-all.sh $(O) "$(PLACES)" $(TESTS)

fuzz:
	@$(TOOLS)/deps.sh build fuzz
	@$(MAKE) -s userland
	@selftests/fuzz/run.sh $(O) $(TARGETS)

soak:
	@$(TOOLS)/deps.sh build guest check
	@$(call guest_modules,6.12)
	@$(MAKE) -s selftests
	@selftests/soak.sh $(O)

bench:
	@$(TOOLS)/deps.sh build guest check bench
	@$(call guest_modules,6.1)
	@$(call guest_modules,6.12)
	@$(MAKE) -s userland
	@$(MAKE) -s $(JOBS) -C selftests BUILD=$(O) benches
	@selftests/bench/run.sh $(O) $(BENCHES)

lint:
	@$(TOOLS)/deps.sh build lint
	@$(TOOLS)/lint.sh $(O) $(FILES)

format:
	git ls-files -co --exclude-standard '*.c' '*.h' '*.cc' | xargs clang-format -i

docs:
	@$(TOOLS)/deps.sh docs
	sphinx-build -q -W -d $(O)/doctrees Documentation $(O)/html

reference:
	@$(MAKE) -s $(JOBS) -C userland O=$(O) reference
	cp $(O)/userland/packaging/subcommands.rst Documentation

clean:
	rm -rf $(addprefix $(O)/,kontend lib* module userland examples selftests arm64 deb rpm fuzz replay results html doctrees lint)

help:
	@echo 'make            build the command, the library and the module (for KDIR=) in build/'
	@echo 'make userland   build all but the module'
	@echo 'make install    install them (PREFIX=, DESTDIR=)'
	@echo 'make uninstall  remove them again'
	@echo 'make deb        build Debian packages'
	@echo 'make rpm        build RPM packages'
	@echo 'make deps       install the Debian packages that building needs'
	@echo 'make demo       stage a stall in a QEMU guest, and explain it'
	@echo 'make check      run the tests, here and in QEMU guests (PLACES=, TESTS=, SLOW=)'
	@echo 'make check-all  run them on every kernel, the slow ones too (PLACES=, RESUME=1)'
	@echo 'make fuzz       fuzz each parser (TARGETS=, FUZZ_SECONDS=)'
	@echo 'make soak       record half an hour of stress, in a QEMU guest'
	@echo 'make bench      measure the costs beside perf and ftrace (BENCHES=)'
	@echo 'make lint       run the linters and static checks (FILES=)'
	@echo 'make format     reformat the C files'
	@echo 'make docs       build the manual in build/html'
	@echo 'make reference  rewrite its list of subcommands and options from the source'
	@echo 'make clean      remove what was built'
