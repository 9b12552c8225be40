/* SPDX-License-Identifier: GPL-2.0 */
/* Virtual NICs that inject, capture and time packets. */
#ifndef _INJECTOR_NIC_H
#define _INJECTOR_NIC_H

#include "fixture.h"

int nic_attach(struct fixture *fixture);
void nic_detach(struct fixture *fixture);
int nic_receive_batch(struct job *job, struct net_device *dev, u32 count);
int nic_send_batch(struct job *job, u32 count);
bool nic_is_timing(void);

#endif /* _INJECTOR_NIC_H */
