// SPDX-License-Identifier: GPL-2.0
/* The kernel's mh scheduler, with a table for up to 16,381 backends. */
#undef CONFIG_IP_VS_MH_TAB_INDEX
#define CONFIG_IP_VS_MH_TAB_INDEX 14

#include <ip_vs_mh.c>
