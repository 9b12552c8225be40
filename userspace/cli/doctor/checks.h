/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The checks of `ringlb doctor`. doctor_check_NAME() is in check_NAME.c, and is
 * called from command.c.
 */
#ifndef _RINGLB_CLI_DOCTOR_CHECKS_H
#define _RINGLB_CLI_DOCTOR_CHECKS_H

#include "cli/doctor/finding.h"

/*
 * A check prints its findings, and changes nothing on the host. It returns 0,
 * or -1 with @doctor->cli->err set if it could not read what it examines.
 */
typedef int doctor_check_fn(struct doctor *doctor);

/* Runs only if the module is not loaded, and finds the cause. */
[[nodiscard]] doctor_check_fn doctor_check_module;

/* These run only if @doctor->config has a service. */
[[nodiscard]] doctor_check_fn doctor_check_health, doctor_check_flow_table,
	doctor_check_routes, doctor_check_clients, doctor_check_replies,
	doctor_check_ipvs, doctor_check_firewall, doctor_check_drops,
	doctor_check_xdp;

#endif /* _RINGLB_CLI_DOCTOR_CHECKS_H */
