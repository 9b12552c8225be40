// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: pcap-send FILE DEVICE
 *
 * Replays the UDP frames of the pcap FILE on DEVICE, and prints their number.
 */
#include <err.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>

constexpr long FILE_HEADER_LEN = 24;

struct frame_header {
	uint32_t seconds, fraction, captured, length;
};

int main(int argc, char **argv)
{
	struct sockaddr_ll to = { .sll_family = AF_PACKET };
	int fd = socket(AF_PACKET, SOCK_RAW, 0), count = 0;
	struct frame_header header;
	struct __attribute__((packed)) {
		struct ether_header ethernet;
		struct iphdr ip;
		struct udphdr udp;
		char data[ETH_DATA_LEN];
	} frame;
	FILE *file;

	if (argc != 3)
		errx(2, "usage: pcap-send FILE DEVICE");
	file = fopen(argv[1], "r");
	if (!file || fseek(file, FILE_HEADER_LEN, SEEK_SET))
		err(1, "%s", argv[1]);
	to.sll_ifindex = if_nametoindex(argv[2]);

	for (; fread(&header, sizeof(header), 1, file); count++) {
		if (header.captured > sizeof(frame) ||
		    !fread(&frame, header.captured, 1, file))
			errx(1, "%s: a frame is truncated or too long",
			     argv[1]);
		/*
		 * A capture on veth has only a partial checksum, so send none.
		 */
		frame.udp.check = 0;
		if (sendto(fd, &frame, header.captured, 0, (void *)&to,
			   sizeof(to)) < 0)
			err(1, "%s", argv[2]);
	}
	printf("%d\n", count);
	return 0;
}
