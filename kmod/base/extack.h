/* SPDX-License-Identifier: GPL-2.0 */
/* Error messages for netlink requests. */
#ifndef _RINGLB_BASE_EXTACK_H
#define _RINGLB_BASE_EXTACK_H

#include <linux/netlink.h>

/* Sets the string literal @message in @extack, which may be NULL. Yields @err. */
#define ringlb_set_extack(extack, err, message)  \
	({                                       \
		NL_SET_ERR_MSG(extack, message); \
		(err);                           \
	})

/* Fails a request that would exceed the constant @limit. */
#define ringlb_set_limit_extack(extack, limit, unit) \
	ringlb_set_extack(extack, -E2BIG,            \
			  "the limit is " __stringify(limit) " " unit)

#endif /* _RINGLB_BASE_EXTACK_H */
