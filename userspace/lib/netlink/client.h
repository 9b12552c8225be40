/* SPDX-License-Identifier: GPL-2.0 */
/* A generic netlink socket to the module. */
#ifndef _RINGLB_LIB_NETLINK_CLIENT_H
#define _RINGLB_LIB_NETLINK_CLIENT_H

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <ringlb/netlink.h>

#include "lib/util/error.h"

/* The maximum number of requests of a batch whose replies are outstanding. */
constexpr u32 CLIENT_WINDOW = 128;

struct client;

/* A reply or an event. Valid until its handler returns. */
struct message {
	enum ringlb_cmd cmd;
	u32 request; /* 1-based index of the request in the batch */
	bool interrupted; /* the configuration changed during this dump */
	struct nlmsghdr *header;
	struct nlattr *attrs[RINGLB_A_MAX + 1];
};

/* A handler must not send on the client that called it. */
typedef int message_fn(const struct message *msg, void *arg, struct error *err);
/*
 * Handles the failed request in @err. Returns 0 to continue the batch, or -1.
 */
typedef int request_error_fn(void *arg, struct error *err);

/*
 * Opens a socket in the calling thread's network namespace. Returns nullptr on
 * error; @err->code is ENODEV if the module is not loaded.
 */
[[nodiscard]] struct client *client_open(struct error *err);
void client_close(struct client *client);
int client_get_fd(const struct client *client);

/*
 * Starts the next request. @client owns the message, which is large enough for
 * any request, so nla_put() cannot fail. message.h builds common requests.
 */
struct nl_msg *client_start_request(struct client *client, enum ringlb_cmd cmd);

/*
 * These two send the current request and wait for its replies. @reply may be
 * null. If the request fails, @err->code is the errno and @err->message is the
 * extack message. ENODEV means that the module was unloaded.
 */
[[nodiscard]] int client_call(struct client *client, message_fn *reply,
			      void *arg, struct error *err);
[[nodiscard]] int client_dump(struct client *client, message_fn *reply,
			      void *arg, struct error *err);

/* An incremental dump, for an event loop. A step returns 1 if more remain. */
[[nodiscard]] int client_dump_begin(struct client *client, struct error *err);
[[nodiscard]] int client_dump_step(struct client *client, message_fn *reply,
				   void *arg, struct error *err);

/*
 * A batch sends many requests in each system call. Call client_begin_batch(),
 * then client_start_request() and client_queue() for each request, then
 * client_flush(). The last two run the handlers, in request order. If @on_error
 * is null, the first failed request fails the batch.
 */
void client_begin_batch(struct client *client, message_fn *reply,
			request_error_fn *on_error, void *arg);
[[nodiscard]] int client_queue(struct client *client, struct error *err);
[[nodiscard]] int client_flush(struct client *client, struct error *err);

enum [[clang::flag_enum]] commit_flags {
	COMMIT_REPLACE = 1, /* first delete every service */
	COMMIT_DRY_RUN = 2, /* only validate the changes */
};

/*
 * Call client_begin_transaction(), then client_start_request() and
 * client_stage() for each change, then client_commit(). A @generation of 0
 * matches any generation. An error aborts the transaction with no effect, and
 * sets @err->request to the index of the failed change, if there is one.
 */
void client_begin_transaction(struct client *client);
[[nodiscard]] int client_stage(struct client *client, struct error *err);
[[nodiscard]] int client_commit(struct client *client, u32 generation,
				enum commit_flags flags, struct error *err);

typedef int commit_hook_fn(struct client *client, void *arg, struct error *err);

/*
 * client_commit() first calls @hook, unless that is null. It may stage more
 * changes, and returns the result of client_stage().
 */
void client_set_commit_hook(struct client *client, commit_hook_fn *hook,
			    void *arg);

/* Joins a RINGLB_MCGRP_* group. @client must send no requests afterward. */
[[nodiscard]] int client_subscribe(struct client *client, const char *group,
				   struct error *err);
/*
 * Handles a bounded number of queued events without blocking. Call it whenever
 * client_get_fd() is readable. On ENOBUFS, events were lost: dump the state
 * again. On ENODEV, the module was unloaded: open new clients.
 */
[[nodiscard]] int client_read_events(struct client *client, message_fn *event,
				     void *arg, struct error *err);
/*
 * Like client_read_events(), but handles every event that was queued before the
 * call. After ENOBUFS the queue is empty, so the module's next event arrives.
 */
[[nodiscard]] int client_drain_events(struct client *client, message_fn *event,
				      void *arg, struct error *err);

#endif /* _RINGLB_LIB_NETLINK_CLIENT_H */
