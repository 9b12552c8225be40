/* SPDX-License-Identifier: GPL-2.0 */
/* Transactions: changes of the configuration that apply whole or not at all. */
#ifndef _RINGLB_CONTROL_TXN_H
#define _RINGLB_CONTROL_TXN_H

#include "service/service.h"

/**
 * struct ringlb_txn - an open transaction; needs &ringlb_net.mutex throughout
 * @lb: the namespace
 * @extack: for error messages; may be NULL
 * @services: those that it changes; &ringlb_service.pending.txn_node
 * @seq: the nlmsg_seq of the request that is being applied, or that failed
 * @max_flows: the pending value
 * @max_client_flows: the pending value
 * @nr_services: the pending value
 * @nr_backends: the pending value
 * @service_table: the new table, if @service_table_changed; NULL if it is empty
 * @dry_run: roll back even on success
 * @is_exit: the namespace or the module is exiting. No connection is reset,
 *	since the next module or another gateway can continue it.
 * @service_table_changed: a service is added or deleted
 * @config_changed: the generation must be incremented
 * @backend_changed: some backend or service changes, if only in its health
 */
struct ringlb_txn {
	struct ringlb_net *lb;
	struct netlink_ext_ack *extack;
	struct list_head services;
	u32 seq;
	u32 max_flows;
	u32 max_client_flows;
	u32 nr_services;
	u32 nr_backends;
	struct ringlb_service_table *service_table;
	bool dry_run;
	bool is_exit;
	bool service_table_changed;
	bool config_changed;
	bool backend_changed;
};

void ringlb_txn_begin(struct ringlb_txn *txn, struct ringlb_net *lb,
		      struct netlink_ext_ack *extack);
void ringlb_txn_include(struct ringlb_txn *txn, struct ringlb_service *service);
int ringlb_txn_end(struct ringlb_txn *txn, int err);
void ringlb_txn_run_reweight(struct work_struct *work);

#endif /* _RINGLB_CONTROL_TXN_H */
