/* SPDX-License-Identifier: GPL-2.0 */
/* The effective weights of a service's backends. */
#ifndef _RINGLB_SERVICE_WEIGHT_H
#define _RINGLB_SERVICE_WEIGHT_H

#include "service/backend.h"

u32 ringlb_compute_weights(struct ringlb_service *service);
enum ringlb_flow_policy
ringlb_compute_flow_policy(const struct ringlb_backend *backend);

#endif /* _RINGLB_SERVICE_WEIGHT_H */
