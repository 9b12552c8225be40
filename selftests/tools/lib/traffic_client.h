/* SPDX-License-Identifier: GPL-2.0 */
/* The client commands of the traffic tool. */
#ifndef TRAFFIC_CLIENT_H
#define TRAFFIC_CLIENT_H

/* @args are the arguments after the command. Returns the exit status. */
int run_tcp(char **args);
int run_hold(char **args);
int run_udp(char **args);

#endif /* TRAFFIC_CLIENT_H */
