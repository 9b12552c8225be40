// SPDX-License-Identifier: GPL-2.0
/* Creates the test network, and reads and writes its tap devices. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <linux/if_tun.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "log.h"
#include "module.h"
#include "selection.h"
#include "system.h"
#include "tap.h"
#include "wait.h"
#include "xdp.h"

constexpr size_t FRAME_HEADER_LEN = sizeof(struct virtio_net_hdr) + ETH_HLEN;
constexpr u32 MAX_FRAGMENTS = 24;
constexpr u32 MAX_FRAGMENT_LEN = 4096;
/* TUN_F_USO4 | TUN_F_USO6, which the headers of Linux 6.1 lack. */
constexpr u32 OFFLOAD_UDP_GSO = 0x20 | 0x40;

static const char *const tap_names[] = { "client", "backend" };
static const u8 gateway_mac[ETH_ALEN] = { 2, 0, 0, 0, 0, 1 };
static const u8 router_mac[ETH_ALEN] = { 2, 0, 0, 0, 0, 2 };
static int taps[2];

static int tap_create(const char *name)
{
	struct ifreq request = {
		.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR |
			     (topology.paged ? IFF_NAPI | IFF_NAPI_FRAGS : 0),
	};
	int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	/*
	 * Persistence defers the slow destruction to the namespace's cleanup.
	 */
	strcpy(request.ifr_name, name);
	if (tap < 0 || ioctl(tap, TUNSETIFF, &request) ||
	    ioctl(tap, TUNSETPERSIST, 1))
		err(1, "tap %s", name);
	request.ifr_hwaddr.sa_family = 1;
	memcpy(request.ifr_hwaddr.sa_data, gateway_mac, ETH_ALEN);
	if (ioctl(tap, SIOCSIFHWADDR, &request))
		err(1, "tap %s", name);
	return tap;
}

void tap_set_offloads(enum side side, bool enabled)
{
	if (ioctl(taps[side], TUNSETOFFLOAD,
		  enabled ? TUN_F_CSUM | TUN_F_TSO4 | TUN_F_TSO6 : 0))
		err(1, "TUNSETOFFLOAD");
}

bool tap_supports_udp_gso(void)
{
	int tap = tap_create("probe");
	bool supported =
		!ioctl(tap, TUNSETOFFLOAD, TUN_F_CSUM | OFFLOAD_UDP_GSO);

	if (ioctl(tap, TUNSETPERSIST, 0))
		err(1, "TUNSETPERSIST");
	close(tap);
	return supported;
}

/*
 * With a qdisc, another CPU could transmit a packet asynchronously. This does
 * not run tc, which is slow to start under emulation, for every case.
 */
static void disable_qdisc(const char *name)
{
	struct tcmsg header = { .tcm_ifindex = if_nametoindex(name),
				.tcm_parent = TC_H_ROOT };
	struct nl_msg *msg = nlmsg_alloc_simple(RTM_NEWQDISC, NLM_F_CREATE);
	struct nl_sock *sock = nl_socket_alloc();
	int error;

	nlmsg_append(msg, &header, sizeof(header), NLMSG_ALIGNTO);
	nla_put_string(msg, TCA_KIND, "noqueue");
	error = nl_connect(sock, NETLINK_ROUTE) ?: nl_send_sync(sock, msg);
	if (error)
		errx(1, "cannot set qdisc noqueue on %s: %s", name,
		     nl_geterror(error));
	nl_socket_free(sock);
}

static const char ipv4_commands[] =
	"address add 203.0.113.10/32 dev lo\n"
	"address add 203.0.113.11/32 dev lo\n"
	"address add 192.0.2.1/24 dev client\n"
	"address add 10.1.0.1/24 dev backend\n"
	"neigh add 192.0.2.2 dev client lladdr 2:0:0:0:0:2\n"
	"neigh add 10.1.0.254 dev backend lladdr 2:0:0:0:0:2\n"
	"neigh add 10.1.0.10 dev backend lladdr 2:0:0:0:0:a\n"
	"neigh add 10.1.0.11 dev backend lladdr 2:0:0:0:0:b\n"
	"neigh add 10.1.0.12 dev backend lladdr 2:0:0:0:0:c\n"
	"neigh add 10.1.0.13 dev backend lladdr 2:0:0:0:0:d\n"
	"route add default via 192.0.2.2\n"
	"route add 10.2.0.0/16 via 10.1.0.254\n";

/* IPv6 adds the local route of an address asynchronously, so add it here. */
static const char ipv6_commands[] =
	"route add local 2001:db8:f::/64 dev lo\n"
	"route add local 2001:db8:c::1 dev lo\n"
	"route add local 2001:db8:b::1 dev lo\n"
	"address add 2001:db8:f::a/128 dev lo nodad\n"
	"address add 2001:db8:c::1/64 dev client nodad\n"
	"address add 2001:db8:b::1/64 dev backend nodad\n"
	"neigh add 2001:db8:c::2 dev client lladdr 2:0:0:0:0:2\n"
	"neigh add 2001:db8:b::fe dev backend lladdr 2:0:0:0:0:2\n"
	"neigh add 2001:db8:b::a dev backend lladdr 2:0:0:0:0:a\n"
	"neigh add 2001:db8:b::b dev backend lladdr 2:0:0:0:0:b\n"
	"neigh add 2001:db8:b::c dev backend lladdr 2:0:0:0:0:c\n"
	"neigh add 2001:db8:b::d dev backend lladdr 2:0:0:0:0:d\n"
	"route add ::/0 via 2001:db8:c::2\n"
	"route add 2001:db8:2::/48 via 2001:db8:b::fe\n";

void network_create(struct topology config)
{
	topology = config;
	module_load();
	load_kernel_module("tun");
	if (unshare(CLONE_NEWNET))
		err(1, "unshare");
	set_net_sysctl("ipv6/conf/default/addr_gen_mode", "1");
	for (enum side side = CLIENT; side <= BACKEND; side++) {
		taps[side] = tap_create(tap_names[side]);
		disable_qdisc(tap_names[side]);
		if (topology.xdp || is_xdp_run())
			xdp_attach(tap_names[side]);
	}
	run_ip_batch(
		"link set lo up\nlink set client up\nlink set backend up\n%s%s",
		topology.v6 && topology.backends_v6 ? "" : ipv4_commands,
		topology.v6 || topology.backends_v6 ? ipv6_commands : "");
}

const char *tap_get_name(enum side side)
{
	return tap_names[side];
}

static void *get_tap_data(struct frame *frame)
{
	return (u8 *)frame + offsetof(struct frame, vnet);
}

bool tap_try_send(enum side side, struct frame *frame)
{
	struct iovec parts[1 + MAX_FRAGMENTS] = { { get_tap_data(frame),
						    FRAME_HEADER_LEN } };
	u32 count = 1, size;

	memcpy(frame->eth.ether_dhost, gateway_mac, ETH_ALEN);
	memcpy(frame->eth.ether_shost, router_mac, ETH_ALEN);
	if (!topology.paged)
		return write(taps[side], get_tap_data(frame),
			     FRAME_HEADER_LEN + frame->len) > 0;
	for (u32 offset = 0; offset < frame->len; offset += size, count++) {
		size = MIN(count < 8 ? 13 : MAX_FRAGMENT_LEN,
			   frame->len - offset);
		parts[count] = (struct iovec){ frame->ip + offset, size };
	}
	return writev(taps[side], parts, count) > 0;
}

void tap_send(enum side side, struct frame *frame)
{
	if (!tap_try_send(side, frame))
		err(1, "write to %s", tap_names[side]);
}

void send_packet(enum side side, const struct packet *packet)
{
	struct frame frame;

	frame_build(&frame, packet);
	tap_send(side, &frame);
}

void tap_wait_readable(enum side side)
{
	poll(&(struct pollfd){ .fd = taps[side], .events = POLLIN }, 1,
	     WAIT_TIMEOUT_SECONDS * 1000);
}

bool tap_receive(enum side side, struct frame *frame)
{
	ssize_t len;

	/* Skip multicast frames, such as the stack's ARP, NDP and MLD. */
	do {
		len = read(taps[side], get_tap_data(frame),
			   FRAME_HEADER_LEN + sizeof(frame->ip));
		if (len < 0 && errno != EAGAIN)
			err(1, "read from %s", tap_names[side]);
	} while (len > 0 && frame->eth.ether_dhost[0] & 1);
	if (len < 0)
		return false;
	frame->len = len - FRAME_HEADER_LEN;
	frame_finish_checksum(frame);
	return true;
}

u32 tap_drain(enum side side)
{
	struct frame frame;
	u32 count = 0;

	while (tap_receive(side, &frame))
		count++;
	return count;
}

bool expect_no_packets(void)
{
	struct frame frame;

	for (enum side side = CLIENT; side <= BACKEND; side++) {
		if (tap_receive(side, &frame)) {
			frame_log(tap_names[side], &frame);
			return log_failure("unexpected packet on the %s tap",
					   tap_names[side]);
		}
	}
	return true;
}
