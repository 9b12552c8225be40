/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interface between the module and its XDP program. The program only calls
 *
 *	int ringlb_xdp_process(struct xdp_md *ctx);
 *
 * It returns a result of XDP_PASS or XDP_TX unchanged. A negative result is the
 * negated ifindex to give to bpf_redirect(), with no flags.
 */
#ifndef _RINGLB_XDP_H
#define _RINGLB_XDP_H

#define RINGLB_XDP_KFUNC "ringlb_xdp_process"
#define RINGLB_XDP_PROGRAM_NAME "ringlb"

/*
 * What the program did with a frame, as X(ID, name, description). Each result
 * but the first passes the frame to the stack. Netlink carries only the name.
 */
/* clang-format off */
#define RINGLB_XDP_RESULTS(X)							\
	X(FORWARDED, "forwarded", "forwarded by XDP")				\
	X(NO_SERVICE, "no-service", "not a packet of a service")		\
	X(HEADER, "header",							\
	  "a fragment, IP options, an expiring TTL or an invalid header")	\
	X(FIREWALL, "firewall", "a chain or conntrack would see the packet")	\
	X(TC, "tc", "a tc filter, qdisc or netdev chain would see the packet")	\
	X(IPSEC, "ipsec", "the namespace has an IPsec policy")			\
	X(FLOW, "flow", "the flow is unknown, rejected, replaced or moving")	\
	X(ROUTE, "route", "the route needs a lookup or a reverse-path check")	\
	X(NEIGHBOR, "neighbor", "the next hop's link-layer address is unknown")	\
	X(MTU, "mtu", "the packet or its MSS exceeds the MTU")			\
	X(INPUT_DEVICE, "input-device",						\
	  "received for a bridge, VRF, unknown VLAN or other upper device")	\
	X(VLAN_OFFLOAD, "vlan-offload", "the device may have removed a VLAN tag") \
	X(CHECKSUM_OFFLOAD, "checksum-offload",					\
	  "a virtual device's peer has not completed the checksum")		\
	X(OUTPUT_DEVICE, "output-device",					\
	  "the output device cannot transmit XDP frames")
/* clang-format on */

#endif /* _RINGLB_XDP_H */
