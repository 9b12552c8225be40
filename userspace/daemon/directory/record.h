/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records about flows that gateways exchange. docs/scaling.md specifies
 * their encoding.
 */
#ifndef _RINGLBD_DIRECTORY_RECORD_H
#define _RINGLBD_DIRECTORY_RECORD_H

#include <net/if.h>
#include <ringlb/netlink.h>
#include <stddef.h>

#include "codec.h"

/* Keys and paths are compared and hashed as bytes, so neither has holes. */
struct flow_key {
	struct in6_addr client, vip;
	__be16 client_port, vip_port;
	u8 protocol;
	char vrf[IF_NAMESIZE]; /* padded with NULs */
};

/* How a flow is forwarded. */
struct flow_path {
	struct in6_addr backend;
	struct in6_addr source; /* after source NAT, if any */
	__be16 backend_port, source_port;
	u8 mode; /* enum ringlb_mode; a newer peer may send an unknown value */
};

/* The sizes without trailing padding. */
static constexpr size_t FLOW_KEY_LEN =
	offsetof(struct flow_key, vrf) + IF_NAMESIZE;
static constexpr size_t FLOW_PATH_LEN = offsetof(struct flow_path, mode) + 1;

static_assert(FLOW_KEY_LEN == 53, "the hash of these bytes selects the owners");

struct shared_flow {
	struct flow_key key;
	struct flow_path path;
	u32 idle_ms; /* time since the flow's last packet */
	u32 timeout_ms; /* the service's idle timeout */
	u8 state; /* enum ringlb_flow_state */
	u8 flags; /* RINGLB_FLOW_F_* */
};

/* Over 100 million years in milliseconds, and far from overflowing an s64. */
static constexpr u64 MAX_TIMESTAMP = 1ULL << 62;

/* Of two records for one key, the one with the greater version wins. */
struct version {
	u64 timestamp; /* the cluster time of the flow's last known packet */
	u64 publisher; /* the instance ID of the gateway that forwarded it */
};

enum record_type : u8 {
	RECORD_PUT = 1, /* the flow exists */
	RECORD_DELETE, /* the flow has ended */
	RECORD_ACK, /* this version was received */
	RECORD_QUERY, /* requests the flow for a key */
	RECORD_FOUND, /* the positive reply to RECORD_QUERY */
	RECORD_NOT_FOUND,
	RECORD_TYPE_END,
};

struct record {
	enum record_type type;
	struct shared_flow flow; /* only @flow.key, except in PUT and FOUND */
	struct version version; /* in PUT, DELETE and ACK */
};

static inline bool flow_key_equal(const struct flow_key *a,
				  const struct flow_key *b)
{
	return !memcmp((const u8 *)a, (const u8 *)b, FLOW_KEY_LEN);
}

static inline bool flow_path_equal(const struct flow_path *a,
				   const struct flow_path *b)
{
	return !memcmp((const u8 *)a, (const u8 *)b, FLOW_PATH_LEN);
}

static inline int version_compare(const struct version *a,
				  const struct version *b)
{
	if (a->timestamp != b->timestamp)
		return a->timestamp < b->timestamp ? -1 : 1;
	return (a->publisher > b->publisher) - (a->publisher < b->publisher);
}

/* True for a query and its replies, false for the replication records. */
static inline bool record_is_lookup(const struct record *record)
{
	return record->type == RECORD_QUERY || record->type == RECORD_FOUND ||
	       record->type == RECORD_NOT_FOUND;
}

/* Both return false if the record is invalid or exceeds the buffer. */
[[nodiscard]] bool record_write(struct codec *codec,
				const struct record *record);
[[nodiscard]] bool record_read(struct codec *codec, struct record *record);

#endif /* _RINGLBD_DIRECTORY_RECORD_H */
