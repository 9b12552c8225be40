# SPDX-License-Identifier: GPL-2.0
#
# Builds libringlb.a, ringlb and ringlbd in O.

O ?= $(abspath ../build/tools)
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# Debian 12 has llhttp only as C sources, in node-llhttp.
LLHTTP_SOURCE_DIR ?= /usr/share/llhttp
LLHTTP_INCLUDE_DIR ?= /usr/share/include/llhttp

CLI_LIBS := libnl-genl-3.0 yaml-0.1 jansson libsodium
DAEMON_LIBS := $(CLI_LIBS) libevent libcurl libcap libsystemd

FLAGS := -std=gnu23 -Wall -Wextra -D_GNU_SOURCE -MMD -MP \
	 -I. -I../include -isystem $(LLHTTP_INCLUDE_DIR) \
	 $(shell $(PKG_CONFIG) --cflags $(DAEMON_LIBS))

VERSION := $(shell sed -n '1s/.*(\(.*\)).*/\1/p' ../debian/changelog)

# The objects for the sources in directory $(1) and in its subdirectories.
objects = $(patsubst %.c,$(O)/%.o,$(wildcard $(1)/*.c $(1)/*/*.c))
link = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed \
       $(shell $(PKG_CONFIG) --libs $(1)) -lm $(LDLIBS)

define compile
@mkdir -p $(@D)
$(CC) $(FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<
endef

PROGRAMS := $(O)/ringlb $(O)/ringlbd

.PHONY: all install check-compiler

all: $(O)/libringlb.a $(PROGRAMS)

$(O)/libringlb.a: $(call objects,lib) $(O)/kmod/scheduler/ring.o
	$(RM) $@
	$(AR) rcs $@ $^

$(O)/static/ringlb: LDFLAGS += -static
$(O)/ringlb $(O)/static/ringlb: $(call objects,cli) $(O)/libringlb.a
	@mkdir -p $(@D)
	$(call link,$(CLI_LIBS))

$(O)/ringlbd: $(call objects,daemon) $(O)/libringlb.a $(O)/libllhttp.a
	$(call link,$(DAEMON_LIBS))

$(O)/libllhttp.a: $(addprefix $(O)/llhttp/,api.o http.o llhttp.o)
	$(RM) $@
	$(AR) rcs $@ $^

$(O)/llhttp/%.o: FLAGS += -w
$(O)/llhttp/%.o: $(LLHTTP_SOURCE_DIR)/%.c | check-compiler
	$(compile)

$(LLHTTP_SOURCE_DIR)/%.c:
	$(if $(wildcard $@),,$(error $@ is missing: install node-llhttp, or set LLHTTP_SOURCE_DIR))

$(O)/cli/dispatch.o: FLAGS += -DRINGLB_VERSION=\"$(VERSION)\"
$(O)/cli/dispatch.o: ../debian/changelog

# GCC leaves __clang_major__ undefined, and Clang defines __GNUC__ as 4.
check-compiler:
	@printf '%s\n' '#if __clang_major__ < 22 && __GNUC__ < 16' '#error' '#endif' | \
		$(CC) -E - >/dev/null 2>&1 || { \
		echo "ringlb needs GCC 16 or later (or Clang 22 or later), but CC=$(CC) is:" \
		     "$$($(CC) --version 2>&1 | head -n 1)" >&2; exit 1; }

$(O)/kmod/%.o: ../kmod/%.c | check-compiler
	$(compile)

$(O)/%.o: %.c | check-compiler
	$(compile)

install: all
	install -D -t $(DESTDIR)$(PREFIX)/sbin $(PROGRAMS)
	for unit in bird frr keepalived; do \
		install -D -m 644 ../dist/routing-daemon.conf \
			$(DESTDIR)$(UNITDIR)/$$unit.service.d/ringlb.conf || exit; done

# Without this rule, "make -B" would try to build llhttp.d from llhttp.d.c.
$(O)/%.d: ;

-include $(wildcard $(O)/*/*.d $(O)/*/*/*.d)
