/* SPDX-License-Identifier: GPL-2.0 */
/* The server commands of the traffic tool. */
#ifndef TRAFFIC_SERVER_H
#define TRAFFIC_SERVER_H

/* @args are the arguments after the command. Returns the exit status. */
int run_serve(char **args);

#endif /* TRAFFIC_SERVER_H */
