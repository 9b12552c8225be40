/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The changes that a transaction can make. After one has failed, the
 * transaction can only be rolled back.
 */
#ifndef _RINGLB_CONTROL_CHANGE_H
#define _RINGLB_CONTROL_CHANGE_H

#include "control/txn.h"
#include "service/backend.h"

/* These two own @options, which must be from kmalloc(), even on failure. */
struct ringlb_service *
ringlb_change_add_service(struct ringlb_txn *txn,
			  const struct ringlb_service_key *key,
			  struct ringlb_options *options);
int ringlb_change_set_options(struct ringlb_txn *txn,
			      struct ringlb_service *service,
			      struct ringlb_options *options);
void ringlb_change_delete_service(struct ringlb_txn *txn,
				  struct ringlb_service *service);
void ringlb_change_delete_all(struct ringlb_txn *txn);
int ringlb_change_move_to_vrf(struct ringlb_txn *txn,
			      struct ringlb_service *old, int vrf);
struct ringlb_backend *
ringlb_change_add_backend(struct ringlb_txn *txn,
			  struct ringlb_service *service,
			  const struct ringlb_endpoint *endpoint);
void ringlb_change_delete_backend(struct ringlb_txn *txn,
				  struct ringlb_backend *backend);

#endif /* _RINGLB_CONTROL_CHANGE_H */
