# SPDX-License-Identifier: GPL-2.0
#
# Tests that need no kernel: each NAME.c here is a program that prints KTAP.
#
#   make run [TESTS=ring]   build and run them
#   make cross              the golden vectors on other CPUs, under qemu-user

ROOT := ../..
O ?= $(abspath $(ROOT)/build/unit)
KSFT ?= $(shell ../vm/kernel source)/tools/testing/selftests
TESTS ?= $(basename $(wildcard *.c)) probe_latest_libcurl
ARCHES := aarch64 s390x
# Debian's cross GCC lacks C23, and provides only the linker and the C library.
CLANG ?= clang-22

USERSPACE := $(abspath $(O)/../userspace)
LIBS := libnl-genl-3.0 yaml-0.1 jansson libsodium libevent libcurl libssl \
	libcrypto libsystemd
# The daemon's objects, except main.o.
DAEMON_OBJECTS := $(patsubst $(ROOT)/userspace/%.c,$(USERSPACE)/%.o, \
	$(wildcard $(ROOT)/userspace/daemon/*/*.c))
USERSPACE_LIBS := $(USERSPACE)/libringlb.a $(USERSPACE)/libllhttp.a
ARCHIVES := $(O)/libdaemon.a $(USERSPACE_LIBS)
FLAGS := -std=gnu23 -O2 -g -Wall -D_GNU_SOURCE -I. -I$(ROOT)/include -isystem $(KSFT)

.PHONY: all run cross FORCE

all: $(TESTS:%=$(O)/%)

run: all
	@status=0; for test in $(TESTS); do $(O)/$$test || status=1; done; \
		exit $$status

cross: $(ARCHES:%=$(O)/golden.%)
	@for arch in $(ARCHES); do \
		echo "# $$arch" && qemu-$$arch $(O)/golden.$$arch || exit; done

$(ARCHES:%=$(O)/golden.%): $(O)/golden.%: golden.c $(ROOT)/kmod/scheduler/ring.c FORCE | $(O)
	$(CLANG) --target=$*-linux-gnu $(FLAGS) -Icross -static \
		-o $@ $(filter %.c,$^)

build_test = $(CC) $(FLAGS) -MMD -MP -pthread -I$(ROOT)/userspace \
	-I$(ROOT)/userspace/lib $(shell pkg-config --cflags $(LIBS)) \
	-o $@ $< $(ARCHIVES) $(1) -Wl,--as-needed \
	$(shell pkg-config --libs $(LIBS)) -lm

$(O)/%: %.c $(ARCHIVES) | $(O)
	$(call build_test)

$(O)/probe_latest_libcurl: probe.c $(ARCHIVES) FORCE | $(O)
	libdir=$$(./latest-libcurl) && $(call build_test,-DLATEST_LIBCURL \
		-L"$$libdir" -Xlinker -rpath="$$libdir")

# mock/kernel.h replaces these headers, so the module's includes get empty files.
MOCKED_HEADERS := $(addprefix $(O)/mock/,linux/bits.h net/checksum.h \
	net/dst.h net/inet_hashtables.h net/ip.h net/ipv6.h net/tcp.h \
	flow/client.h flow/ended.h flow/hashtable.h flow/notify.h flow/queue.h \
	flow/tombstone.h service/backend.h)
PROTOCOL_TESTS := $(patsubst %.c,$(O)/%,$(wildcard protocol*.c))

$(PROTOCOL_TESTS): $(O)/%: %.c $(MOCKED_HEADERS) | $(O)
	$(CC) $(FLAGS) -MMD -MP -fno-strict-aliasing -I$(O)/mock -I$(ROOT)/kmod \
		-o $@ $<

$(MOCKED_HEADERS):
	install -D -m 644 /dev/null $@

$(O)/libdaemon.a: $(DAEMON_OBJECTS) | $(O)
	$(RM) $@
	$(AR) rcs $@ $^

$(USERSPACE_LIBS) $(DAEMON_OBJECTS) &: FORCE
	@$(MAKE) -C $(ROOT)/userspace O=$(USERSPACE) $(USERSPACE_LIBS) \
		$(DAEMON_OBJECTS)

$(O):
	mkdir -p $@

-include $(wildcard $(O)/*.d)
