# SPDX-License-Identifier: GPL-2.0
#
# Builds the tests that run in a guest, with the kernel's lib.mk: DIR/NAME.c
# becomes $(OUTPUT)/DIR/NAME. selftests/vm/build calls this with KSFT (Linux's
# tools/testing/selftests), OUTPUT and LIBRINGLB set.

TEST_PROGS := $(wildcard $(addsuffix /*.sh,cli network userspace stress xdp))
TEST_GEN_PROGS := $(basename $(wildcard $(addsuffix /*.c,netlink packet stress xdp)))
TEST_GEN_FILES := $(basename $(wildcard tools/*.c))
TEST_FILES := lib/sh data

# The rules below build each program from object files.
OVERRIDE_TARGETS := 1

LIBS := libnl-genl-3.0 yaml-0.1 jansson libsodium
CFLAGS += -std=gnu23 -O2 -g -Wall -pthread -MMD -MP -I. -I../include \
	  -I../userspace -I../userspace/lib -isystem $(KSFT) \
	  $(shell pkg-config --cflags $(LIBS))
LDLIBS += -Wl,--as-needed $(shell pkg-config --libs $(LIBS)) -lm

include $(KSFT)/lib.mk

PROGRAMS := $(TEST_GEN_PROGS) $(TEST_GEN_FILES)
LIB_OBJECTS := $(patsubst %.c,$(OUTPUT)/%.o,$(wildcard lib/c/*.c tools/lib/*.c))
OBJECTS := $(PROGRAMS:%=%.o) $(LIB_OBJECTS)

$(PROGRAMS): %: %.o $(OUTPUT)/libtest.a $(LIBRINGLB)
	$(CC) -pthread $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(OUTPUT)/libtest.a: $(LIB_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(OBJECTS): $(OUTPUT)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(COMPILE.c) -o $@ $<

-include $(OBJECTS:.o=.d)
