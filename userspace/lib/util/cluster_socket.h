/* SPDX-License-Identifier: GPL-2.0 */
/* The socket on which ringlbd sends each client one JSON status object. */
#ifndef _RINGLB_LIB_UTIL_CLUSTER_SOCKET_H
#define _RINGLB_LIB_UTIL_CLUSTER_SOCKET_H

#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

/* The address is abstract, so that it is local to a network namespace. */
#define CLUSTER_SOCKET_NAME "\0ringlbd/cluster"
#define CLUSTER_SOCKET                                      \
	((struct sockaddr *)&(struct sockaddr_un){ AF_UNIX, \
						   CLUSTER_SOCKET_NAME })
#define CLUSTER_SOCKET_LEN                        \
	(offsetof(struct sockaddr_un, sun_path) + \
	 sizeof(CLUSTER_SOCKET_NAME) - 1)

#endif /* _RINGLB_LIB_UTIL_CLUSTER_SOCKET_H */
