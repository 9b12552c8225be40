# SPDX-License-Identifier: GPL-2.0

obj-m := ringlb.o

# One entry for each layer. A layer uses only those above it.
ringlb-y += $(addprefix kmod/base/, addr_filter.o hash.o local_addr.o \
	netns.o)
ringlb-y += $(addprefix kmod/packet/, skb.o)
ringlb-y += $(addprefix kmod/protocol/, protocol.o tcp.o)
ringlb-y += $(addprefix kmod/scheduler/, consistent_hash.o ring.o)
ringlb-y += $(addprefix kmod/route/, cache.o lookup.o rp_filter.o \
	xfrm.o)
ringlb-y += $(addprefix kmod/service/, backend.o service.o snapshot.o \
	table.o weight.o)
ringlb-y += $(addprefix kmod/flow/, client.o ended.o evict.o flow.o gc.o \
	hashtable.o insert.o iter.o map.o notify.o queue.o retired.o route.o \
	share.o snat.o state.o tombstone.o track.o usage.o)
ringlb-y += $(addprefix kmod/output/, abort.o forward.o mss.o mtu.o \
	reject.o rewrite.o time_wait.o tunnel.o xmit.o)
ringlb-y += $(addprefix kmod/input/, admit.o conntrack.o fast.o hooks.o \
	icmp.o slow.o socket.o tunnel_error.o)
# The condition is RINGLB_HAS_XDP, of kmod/base/compat.h.
ifeq ($(shell echo $$(($(VERSION) * 1000 + $(PATCHLEVEL) >= 6012))),1)
ringlb-$(CONFIG_DEBUG_INFO_BTF_MODULES) += $(addprefix kmod/xdp/, admit.o \
	device.o frame.o kfunc.o)
endif
ringlb-y += $(addprefix kmod/control/, change.o datapath.o netdev.o \
	txn.o)
ringlb-y += $(addprefix kmod/netlink/, attr.o batch.o config.o event.o \
	family.o fill.o flow.o flow_dump.o message.o query.o socket.o)
ringlb-y += kmod/main.o

ccflags-y := -I$(src)/include -I$(src)/kmod
