# SPDX-License-Identifier: GPL-2.0
#
# Each NAME.c here is a libFuzzer target, with its seeds in corpus/NAME/.
#
#   make run [TARGETS=yaml] [FUZZ_SECONDS=60]
#
# O keeps each target's log, its generated corpus, and any failing input.

ROOT := ../..
O ?= $(abspath $(ROOT)/build/fuzz)
TARGETS ?= $(basename $(wildcard *.c))
FUZZ_SECONDS ?= 60
CLANG ?= clang-22

LIBS := libnl-genl-3.0 yaml-0.1 jansson libsodium libevent
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FLAGS := -std=gnu23 $(SANITIZE) -fsanitize=fuzzer -Wall -D_GNU_SOURCE -MMD -MP \
	 -I$(ROOT)/include -I$(ROOT)/userspace $(shell pkg-config --cflags $(LIBS))
SANDBOXED := $(shell sed -n 's/^STUB[A-Z_]*(\(.*\));/\1/p' lib/sandbox.c)

SOURCES := $(filter-out %/main.c,$(wildcard \
	$(addprefix $(ROOT)/userspace/,lib/*.c cli/*.c */*/*.c)))
OBJECTS := $(SOURCES:$(ROOT)/userspace/%.c=$(O)/obj/%.o) $(O)/obj/kmod/scheduler/ring.o

.PHONY: all run FORCE

all: $(TARGETS:%=$(O)/%)

run: all
	@for target in $(TARGETS); do \
		mkdir -p $(O)/corpus/$$target; \
		$(O)/$$target -max_total_time=$(FUZZ_SECONDS) -max_len=4096 \
			-timeout=60 -close_fd_mask=3 \
			-artifact_prefix=$(O)/$$target- $(O)/corpus/$$target \
			$$(ls -d corpus/$$target 2>/dev/null) \
			2>$(O)/$$target.log </dev/null || \
			{ tail -n 60 $(O)/$$target.log; exit 1; }; \
		echo "# $$target: $$(tail -n 1 $(O)/$$target.log)"; \
	done

$(TARGETS:%=$(O)/%): $(O)/%: %.c $(O)/sandbox.o $(O)/libringlb.a
	$(CLANG) $(FLAGS) -o $@ $< $(O)/sandbox.o $(O)/libringlb.a \
		$(shell pkg-config --libs $(LIBS)) -lm

$(O)/libringlb.a: $(OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(OBJECTS) &: $(O)/sandbox.o FORCE
	@$(MAKE) -C $(ROOT)/userspace O=$(O)/obj CC=$(CLANG) $(OBJECTS) \
		CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link -w' \
		CPPFLAGS='$(foreach name,$(SANDBOXED),-D$(name)=sandbox_$(name))'

$(O)/sandbox.o: lib/sandbox.c
	$(RM) -r $(O)/obj
	mkdir -p $(O)
	$(CLANG) -std=gnu23 -c -o $@ $<

-include $(wildcard $(O)/*.d)
