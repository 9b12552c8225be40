/* SPDX-License-Identifier: GPL-2.0 */
/* Eligibility: a service's ring holds the backends of its lowest tier. */
#ifndef _RINGLB_TIER_H
#define _RINGLB_TIER_H

#include <ringlb/env.h>
#include <ringlb/netlink.h>

#define RINGLB_RAMP_FULL 100

enum ringlb_tier {
	RINGLB_TIER_UP,
	RINGLB_TIER_BACKUP,
	RINGLB_TIER_DOWN,
	RINGLB_TIER_PENDING,
	RINGLB_TIER_NEVER,
};

/* While a service has failed over, @backup is inverted for all its backends. */
static inline enum ringlb_tier
ringlb_tier_of(u32 weight, bool drain, bool backup, enum ringlb_health health)
{
	if (!weight || drain)
		return RINGLB_TIER_NEVER;
	if (health == RINGLB_HEALTH_PENDING)
		return RINGLB_TIER_PENDING;
	if (health == RINGLB_HEALTH_DOWN)
		return RINGLB_TIER_DOWN;
	return backup ? RINGLB_TIER_BACKUP : RINGLB_TIER_UP;
}

/* Whether the backends of a service's lowest tier, @best, are eligible. */
static inline bool ringlb_tier_serves(enum ringlb_tier best,
				      enum ringlb_when_all_down when_all_down)
{
	return best <= (when_all_down == RINGLB_ALL_DOWN_REJECT ?
				RINGLB_TIER_BACKUP :
				RINGLB_TIER_PENDING);
}

#endif /* _RINGLB_TIER_H */
