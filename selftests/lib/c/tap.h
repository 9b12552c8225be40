/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sends and receives frames on the tap devices of the test network.
 *
 * The kernel processes a frame synchronously in write(). So a test needs no
 * delay before it reads the output, or checks that there is none.
 */
#ifndef TEST_TAP_H
#define TEST_TAP_H

#include "topology.h"

/* Enters a new namespace, and configures devices and routes but no service. */
void network_create(struct topology config);
const char *tap_get_name(enum side side);
/* Sets whether the device accepts partial checksums and TCP GSO packets. */
void tap_set_offloads(enum side side, bool enabled);
/* Returns true if tap devices accept UDP GSO frames, as since Linux 6.2. */
bool tap_supports_udp_gso(void);

/* Returns false if the tap device rejects the frame. */
bool tap_try_send(enum side side, struct frame *frame);
void tap_send(enum side side, struct frame *frame);
void send_packet(enum side side, const struct packet *packet);
/* Only needed if the kernel forwards a packet after tap_send() returns. */
void tap_wait_readable(enum side side);
/* Returns false if no unicast frame is queued. */
[[nodiscard]] bool tap_receive(enum side side, struct frame *frame);
/* Discards the queued frames, and returns their number. */
u32 tap_drain(enum side side);
/* Returns true if no unicast frame is queued on either side. */
[[nodiscard]] bool expect_no_packets(void);

#endif /* TEST_TAP_H */
