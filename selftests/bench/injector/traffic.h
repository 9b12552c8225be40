/* SPDX-License-Identifier: GPL-2.0 */
/* The traffic types. Each function sends and verifies one batch. */
#ifndef _INJECTOR_TRAFFIC_H
#define _INJECTOR_TRAFFIC_H

#include "fixture.h"

int traffic_send_new(struct job *job, u32 count);
int traffic_send_established(struct job *job, u32 count);
int traffic_send_reply(struct job *job, u32 count);
int traffic_send_short(struct job *job, u32 count);
int traffic_send_flood(struct job *job, u32 count);
int traffic_send_transit(struct job *job, u32 count);
int traffic_send_input(struct job *job, u32 count);
int traffic_send_output(struct job *job, u32 count);

#endif /* _INJECTOR_TRAFFIC_H */
