/* SPDX-License-Identifier: GPL-2.0 */
/* Formats the backends' shares, for the bar chart and the SVG image. */
#ifndef _RINGLB_CLI_COMMANDS_SHARE_H
#define _RINGLB_CLI_COMMANDS_SHARE_H

#include "lib/model/service.h"

/* Formats a percentage, with enough digits to distinguish @share from 0. */
struct text share_format(double share);
/* Returns why @backend has less than the share of its weight, or "". */
const char *share_get_remark(const struct backend *backend);
/* Finds the maximum ring weight (at least 1) and address string length. */
void share_find_maxima(const struct service *service, u32 *max_weight,
		       int *max_address_len);

#endif /* _RINGLB_CLI_COMMANDS_SHARE_H */
