// SPDX-License-Identifier: GPL-2.0
/* Encodes, decodes and validates records. */
#include "lib/model/protocol.h"
#include "record.h"

static constexpr u32 MAX_TIMEOUT_MS = RINGLB_MAX_IDLE_TIMEOUT * 1000U;

/* The fields that follow the key, for each type. */
static const struct {
	bool has_version, has_flow;
} layouts[RECORD_TYPE_END] = {
	[RECORD_PUT] = { .has_version = true, .has_flow = true },
	[RECORD_DELETE] = { .has_version = true },
	[RECORD_ACK] = { .has_version = true },
	[RECORD_FOUND] = { .has_flow = true },
};

/* When reading, *@addr must be zero on entry. */
static void transfer_endpoint(struct codec *codec, struct in6_addr *addr,
			      __be16 *port)
{
	u8 len = IN6_IS_ADDR_V4MAPPED(addr) ? 4 : 16;

	codec_transfer_field(codec, len);
	if (len != 4 && len != 16) {
		codec->failed = true;
		return;
	}
	if (len == 4)
		addr->s6_addr16[5] = 0xffff;
	codec_transfer_bytes(codec, addr->s6_addr + sizeof(*addr) - len, len);
	codec_transfer_bytes(codec, port, sizeof(*port));
}

static void transfer_key(struct codec *codec, struct flow_key *key)
{
	u8 vrf_len = strlen(key->vrf);

	codec_transfer_field(codec, key->protocol);
	transfer_endpoint(codec, &key->client, &key->client_port);
	transfer_endpoint(codec, &key->vip, &key->vip_port);
	codec_transfer_field(codec, vrf_len);
	codec->failed |= vrf_len >= sizeof(key->vrf);
	codec_transfer_bytes(codec, key->vrf, vrf_len);
	codec->failed |= strlen(key->vrf) != vrf_len;
	codec->failed |= !protocol_find(key->protocol);
}

static void transfer_flow(struct codec *codec, struct shared_flow *flow)
{
	struct flow_path *path = &flow->path;

	transfer_endpoint(codec, &path->backend, &path->backend_port);
	transfer_endpoint(codec, &path->source, &path->source_port);
	codec_transfer_field(codec, path->mode);
	codec_transfer_field(codec, flow->state);
	codec_transfer_field(codec, flow->flags);
	codec_transfer_field(codec, flow->idle_ms);
	codec_transfer_field(codec, flow->timeout_ms);
	codec->failed |= flow->timeout_ms > MAX_TIMEOUT_MS;
}

static bool transfer_record(struct codec *codec, struct record *record)
{
	codec_transfer_field(codec, record->type);
	if (!record->type || record->type >= RECORD_TYPE_END)
		return false;

	transfer_key(codec, &record->flow.key);
	if (layouts[record->type].has_version) {
		codec_transfer_field(codec, record->version.timestamp);
		codec_transfer_field(codec, record->version.publisher);
		codec->failed |= !codec->writing &&
				 record->version.timestamp > MAX_TIMESTAMP;
	}
	if (layouts[record->type].has_flow)
		transfer_flow(codec, &record->flow);
	return !codec->failed;
}

bool record_write(struct codec *codec, const struct record *record)
{
	struct record copy = *record;

	return transfer_record(codec, &copy);
}

bool record_read(struct codec *codec, struct record *record)
{
	memset(record, 0, sizeof(*record));
	return transfer_record(codec, record);
}
