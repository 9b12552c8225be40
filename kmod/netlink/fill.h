/* SPDX-License-Identifier: GPL-2.0 */
/* Writes services, backends, flows and statistics as netlink attributes. */
#ifndef _RINGLB_NETLINK_FILL_H
#define _RINGLB_NETLINK_FILL_H

#include "flow/flow.h"

/* Enough for the attributes of a backend or a flow, and for those of a service. */
#define RINGLB_FILL_SIZE 384
#define RINGLB_FILL_SERVICE_SIZE (1024 + RINGLB_MAX_CHECK_LEN)

/* Each returns false if the attributes do not fit in @skb. */
bool ringlb_fill_endpoint(struct sk_buff *skb,
			  const struct ringlb_backend *backend);
bool ringlb_fill_flow(struct sk_buff *skb, const struct ringlb_flow *flow,
		      const struct ringlb_options *options);

/* These also need &ringlb_net.mutex, and write the committed state. */
bool ringlb_fill_service(struct sk_buff *skb,
			 const struct ringlb_service *service);
bool ringlb_fill_backend(struct sk_buff *skb,
			 const struct ringlb_backend *backend);
bool ringlb_fill_counters(struct sk_buff *skb,
			  const struct ringlb_backend *backend);
bool ringlb_fill_stats(struct sk_buff *skb, struct ringlb_net *lb);

#endif /* _RINGLB_NETLINK_FILL_H */
