/* SPDX-License-Identifier: GPL-2.0 */
/* The entry points of the commands. */
#ifndef _RINGLB_CLI_COMMANDS_COMMANDS_H
#define _RINGLB_CLI_COMMANDS_COMMANDS_H

#include "cli/common/context.h"

command_fn cmd_service_add, cmd_service_set, cmd_service_del;
command_fn cmd_service_failback, cmd_set;
command_fn cmd_backend_add, cmd_backend_set, cmd_backend_del;
command_fn cmd_backend_drain, cmd_backend_enable;
command_fn cmd_show, cmd_stats, cmd_lookup, cmd_ring, cmd_monitor, cmd_cluster;
command_fn cmd_flow_list, cmd_flow_flush, cmd_flow_reset;
command_fn cmd_flow_save, cmd_flow_restore;
command_fn cmd_xdp_attach, cmd_xdp_detach, cmd_xdp_restore, cmd_xdp_show;
command_fn cmd_apply, cmd_save;
command_fn cmd_import_ipvsadm, cmd_import_keepalived, cmd_doctor, cmd_upgrade;

#endif /* _RINGLB_CLI_COMMANDS_COMMANDS_H */
