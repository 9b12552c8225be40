# SPDX-License-Identifier: GPL-2.0

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
DOCDIR ?= $(PREFIX)/share/doc/ringlb
KERNELS ?= 6.12 6.1

B := $(CURDIR)/build
VM := selftests/vm
NEED := scripts/need
KSFT = $$($(VM)/kernel source)/tools/testing/selftests
MODULE = $(B)/module/$(firstword $(shell echo $(realpath $(KDIR)) | cksum))
RELEASE = $(firstword $(shell /sbin/modinfo -F vermagic $(MODULE)/ringlb.ko))
# Kbuild fails if it has a vmlinux but no pahole, so then omit its BTF step. Only
# XDP needs BTF.
SKIP_BTF = $(if $(shell command -v pahole),,cmd_btf_ko=)
DATA := install -D -m 644
SHARE = $(DESTDIR)$(PREFIX)/share

MAKEFLAGS += --no-print-directory

.PHONY: all module tools install install-module install-tools test test-debug \
	test-kcsan test-unstable test-packages cross fuzz bench demo deb lint \
	format clean help

all: module tools ## build the module for KDIR, and the tools

module:
	@test -e $(KDIR)/Makefile || { echo "no kernel headers in $(KDIR):" \
		"install them, or set KDIR" >&2; exit 1; }
	@scripts/mirror $(MODULE)
	$(MAKE) -C $(KDIR) M=$(MODULE) $(SKIP_BTF) modules

tools:
	$(MAKE) -C userspace O=$(B)/tools

install: install-module install-tools ## install them (DESTDIR, PREFIX)

install-module: module
	$(DATA) -t $(DESTDIR)/lib/modules/$(RELEASE)/updates $(MODULE)/ringlb.ko
	$(if $(DESTDIR),,/sbin/depmod $(RELEASE))

install-tools: tools
	$(MAKE) -C userspace O=$(B)/tools PREFIX=$(PREFIX) \
		DESTDIR=$(abspath $(DESTDIR)) install
	$(DATA) -t $(SHARE)/man/man5 docs/man/*.5
	$(DATA) -t $(SHARE)/man/man8 docs/man/*.8
	$(DATA) dist/ringlb.bash $(SHARE)/bash-completion/completions/ringlb
	$(DATA) -t $(DESTDIR)$(UNITDIR) dist/*.service
	$(DATA) -t $(DESTDIR)$(DOCDIR)/examples dist/examples/*

test: ## host tests, then the suite on 6.12 and 6.1 (TESTS, KERNELS)
	@$(NEED) build guest test
	@$(VM)/suite $(KERNELS:%=-k %) $(if $(TESTS),$(TESTS),--host)

test-debug: ## the suite under KASAN, lockdep and kmemleak, with coverage
	@$(NEED) build guest test kernel
	@$(VM)/suite -k debug $(TESTS)

test-kcsan: ## the torture test under KCSAN
	@$(NEED) build guest test kernel
	@$(VM)/suite -k kcsan $(or $(TESTS),stress/torture)

test-unstable: ## the suite on Debian unstable's kernel
	@$(NEED) build guest test
	@$(VM)/suite -k unstable $(TESTS)

test-packages: deb ## install the packages, and a fresh clone, in guests
	@$(NEED) guest kernel test
	@selftests/install/run

cross: ## build the module for arm64; golden vectors on arm64 and s390x
	@$(NEED) build guest cross
	@$(VM)/build arm64
	@$(MAKE) -C selftests/unit O=$(B)/unit KSFT=$(KSFT) cross

fuzz: ## fuzz each parser at length (FUZZ_SECONDS)
	@$(NEED) build guest test kernel
	@$(MAKE) -C selftests/fuzz O=$(B)/fuzz run \
		FUZZ_SECONDS=$(or $(FUZZ_SECONDS),600)
	@RINGLB_LONG=1 $(VM)/suite -k debug $(wildcard selftests/stress/fuzz_*)

bench: ## measure ringlb beside IPVS and nftables
	@$(NEED) build guest kernel bench
	@selftests/bench/run

demo: ## balance downloads from nginx in a guest
	@$(NEED) build guest
	@$(VM)/run selftests/demo/run

deb: ## build ringlb-dkms and ringlb-tools in build/deb
	@$(NEED) build deb
	@scripts/deb

lint: ## check style and run the static analyzers (FILES, CHECKS)
	@$(NEED) build guest lint
	@scripts/lint $(FILES)

format: ## reformat the C (FILES)
	@$(NEED) lint
	@scripts/lint --format $(FILES)

clean: ## remove build/
	rm -rf $(B)

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 16
