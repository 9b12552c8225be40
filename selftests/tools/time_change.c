// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: time_change SERVICE ADDR:PORT
 *
 * Repeatedly adds the backend ADDR:PORT, changes its weight and deletes it.
 * Prints each request's duration in milliseconds, which excludes the cost of
 * starting a process.
 */
#include <err.h>
#include <stdio.h>

#include "lib/c/wait.h"

#include "lib/netlink/message.h"
#include "lib/util/text.h"

constexpr size_t ROUNDS = 41;

static const struct change {
	const char *name;
	enum ringlb_cmd cmd;
	u32 weight;
} changes[] = {
	{ "add", RINGLB_CMD_BACKEND_NEW, 1 },
	{ "set", RINGLB_CMD_BACKEND_SET, 2 },
	{ "del", RINGLB_CMD_BACKEND_DEL, 0 },
};

int main(int argc, char **argv)
{
	struct backend backend = {};
	struct client *client;
	struct error error;

	if (argc != 3)
		errx(1, "usage: time_change SERVICE ADDR:PORT");
	client = client_open(&error);
	if (!client || endpoint_parse(argv[2], &backend.endpoint, &error))
		errx(1, "%s", error.message);

	for (size_t i = 0; i < ROUNDS * ARRAY_SIZE(changes); i++) {
		const struct change *change = &changes[i % ARRAY_SIZE(changes)];
		double start = get_monotonic_seconds();
		struct nl_msg *msg;

		msg = message_build_backend(client, change->cmd, argv[1],
					    &backend, 0);
		if (change->weight)
			nla_put_u32(msg, RINGLB_A_WEIGHT, change->weight);
		if (client_call(client, nullptr, nullptr, &error))
			errx(1, "%s", error.message);
		printf("%s %.3f\n", change->name,
		       1000 * (get_monotonic_seconds() - start));
	}
	client_close(client);
	return 0;
}
