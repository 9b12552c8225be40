/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Records the module's configuration events, and replays them on a copy of its
 * services. An event holds the whole new state of its object. So a replay also
 * repairs a dump that overlapped the events, if the log began before the dump.
 */
#ifndef _RINGLB_LIB_NETLINK_CHANGE_LOG_H
#define _RINGLB_LIB_NETLINK_CHANGE_LOG_H

#include "lib/netlink/message.h"

/* A zero-initialized structure is an empty log. */
struct change_log {
	struct change *changes;
	u32 count;
	u32 committed_count; /* the other changes' COMMIT has not arrived */
	u32 generation, max_flows; /* of the last COMMIT, or 0 */
};

/* The services that a replay updates. */
struct change_log_target {
	const struct service *(*find_service)(const char *name, void *arg);
	/*
	 * Takes ownership of @service->backends, also on error. A null @service
	 * deletes @name, which need not exist.
	 */
	int (*replace_service)(const char *name, struct service *service,
			       void *arg, struct error *err);
	void *arg;
};

/* A message_fn for RINGLB_MCGRP_CONFIG, whose @arg is a struct change_log. */
[[nodiscard]] int change_log_add_event(const struct message *msg, void *arg,
				       struct error *err);
/*
 * Replaces each service that the committed changes affect, once, and removes
 * those changes from @log. Backends keep their counters. After an error, only
 * change_log_free() may follow.
 */
[[nodiscard]] int change_log_replay(struct change_log *log,
				    const struct change_log_target *target,
				    struct error *err);
/* Leaves @log empty. */
void change_log_free(struct change_log *log);

#endif /* _RINGLB_LIB_NETLINK_CHANGE_LOG_H */
