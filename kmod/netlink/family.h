/* SPDX-License-Identifier: GPL-2.0 */
/* Registration of the generic netlink family. */
#ifndef _RINGLB_NETLINK_FAMILY_H
#define _RINGLB_NETLINK_FAMILY_H

int ringlb_netlink_init(void);
void ringlb_netlink_exit(void);

#endif /* _RINGLB_NETLINK_FAMILY_H */
