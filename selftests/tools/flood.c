// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: flood syn|ack|repeated-ack|udp 4|6 PORT COUNT [MAX_COUNT]
 *
 * Sends first packets to the tests' VIP from COUNT different clients. With
 * repeated-ack, each client sends the same ACK twice, so that the backend's
 * reset can arrive between the two.
 *
 * With MAX_COUNT, continues after COUNT until SIGTERM, and prints the number of
 * clients. Fails if MAX_COUNT is reached first.
 */
#include <err.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "lib/c/conn.h"

static volatile sig_atomic_t terminated;

static const struct flood_kind {
	const char *name;
	u8 protocol, flags;
	int send_count; /* of each client's packet */
} flood_kinds[] = {
	{ "syn", TCP, SYN, 1 },
	{ "ack", TCP, ACK, 1 },
	{ "repeated-ack", TCP, ACK, 2 },
	{ "udp", UDP, 0, 1 },
	{},
};

static const struct flood_kind *find_flood_kind(const char *name)
{
	for (const struct flood_kind *kind = flood_kinds; kind->name; kind++)
		if (!strcmp(kind->name, name))
			return kind;
	errx(2, "unknown flood kind '%s'", name);
}

static void handle_sigterm(int)
{
	terminated = 1;
}

int main(int argc, char **argv)
{
	struct sockaddr_in6 to6 = { AF_INET6 };
	struct sockaddr_in to4 = { AF_INET };
	const struct flood_kind *kind;
	struct ringlb_endpoint target;
	u32 first, count, max_count, i;
	int fd;

	if (argc < 5 || argc > 6)
		errx(2,
		     "usage: flood syn|ack|repeated-ack|udp 4|6 PORT COUNT [MAX_COUNT]");
	kind = find_flood_kind(argv[1]);
	topology.v6 = argv[2][0] == '6';
	target = make_endpoint(topology.v6 ? "2001:db8:a::10" : "203.0.113.10",
			       atoi(argv[3]));
	count = atoi(argv[4]);
	max_count = argv[5] ? atoi(argv[5]) : count;
	if (argv[5])
		signal(SIGTERM, handle_sigterm);
	to6.sin6_addr = target.addr;
	to4.sin_addr.s_addr = target.addr.s6_addr32[3];

	fd = socket(topology.v6 ? AF_INET6 : AF_INET, SOCK_RAW, IPPROTO_RAW);
	if (fd < 0 || getrandom(&first, sizeof(first), 0) < 0)
		err(1, "socket");
	for (i = 0; i < (terminated ? count : max_count); i++) {
		struct conn conn = conn_new(kind->protocol, first / 4 + i);
		struct packet packet;
		struct frame frame;

		conn.vip = target;
		conn.client_seq = mrand48();
		conn.backend_seq = mrand48();
		packet = build_client_packet(&conn, kind->flags, 0);
		frame_build(&frame, &packet);
		for (int j = 0; j < kind->send_count; j++)
			if (sendto(fd, frame.ip, frame.len, 0,
				   topology.v6 ? (void *)&to6 : (void *)&to4,
				   topology.v6 ? sizeof(to6) : sizeof(to4)) < 0)
				err(1, "send");
	}
	if (argv[5] && !terminated)
		errx(1, "reached MAX_COUNT %u before SIGTERM", max_count);
	if (argv[5])
		printf("%u\n", i);
	return 0;
}
