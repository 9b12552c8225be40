/* SPDX-License-Identifier: GPL-2.0 */
/* Single requests to the kernel's own netlink families, such as rtnetlink. */
#ifndef _RINGLB_LIB_NETLINK_EXCHANGE_H
#define _RINGLB_LIB_NETLINK_EXCHANGE_H

#include <netlink/attr.h>
#include <netlink/msg.h>

#include "lib/util/error.h"

typedef int exchange_reply_fn(struct nlmsghdr *reply, void *arg,
			      struct error *err);

/*
 * Allocates a request that starts with @header and has a page of space for
 * attributes. Returns nullptr if out of memory.
 */
[[nodiscard]] struct nl_msg *exchange_create_request(int type, int flags,
						     const void *header,
						     size_t header_size,
						     struct error *err);
/*
 * Sends @request on a new socket of netlink @protocol, calls @fn for each reply
 * unless it is null, and frees @request. A null @request fails and leaves @err
 * unchanged. If the kernel rejects @request, @err->code is the errno and
 * @err->message is the extack message, or else strerror(). A dump that a
 * concurrent change made inconsistent fails with EINTR.
 */
[[nodiscard]] int exchange_run(int protocol, struct nl_msg *request,
			       exchange_reply_fn *fn, void *arg,
			       struct error *err);

#endif /* _RINGLB_LIB_NETLINK_EXCHANGE_H */
