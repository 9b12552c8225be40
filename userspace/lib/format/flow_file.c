// SPDX-License-Identifier: GPL-2.0
/*
 * The flow file: a header, one record for each flow, and a BLAKE2b digest of
 * both. Numbers are big-endian. A change of layout requires a new VERSION.
 */
#include <errno.h>
#include <sodium/crypto_generichash.h>

#include "lib/format/flow_file.h"

#define MAGIC "ringlb flows"
constexpr int VERSION = 1;
constexpr int DIGEST_LEN = 32;

struct header {
	[[gnu::nonstring]] char magic[sizeof(MAGIC) - 1];
	__be32 version;
};

struct record {
	u8 vip[RINGLB_ENDPOINT_LEN];
	u8 client[RINGLB_ENDPOINT_LEN];
	u8 backend[RINGLB_ENDPOINT_LEN];
	u8 source[RINGLB_ENDPOINT_LEN];
	char vrf[VRF_NAME_SIZE];
	u8 protocol, mode, state, reserved;
	__be32 flags, idle;
};

static_assert(sizeof(struct header) == 16 && sizeof(struct record) == 100,
	      "the layout of version 1 must not change");

struct stream {
	crypto_generichash_state digest;
	FILE *file;
	u64 count;
};

static int write_hashed(struct stream *stream, const void *data, size_t len,
			struct error *err)
{
	crypto_generichash_update(&stream->digest, data, len);
	if (fwrite(data, len, 1, stream->file) != 1)
		return error_set_errno(err, errno, "cannot write");
	return 0;
}

static int write_flow(const struct flow *flow, void *arg, struct error *err)
{
	struct stream *stream = arg;
	struct record record = {
		.protocol = flow->protocol,
		.mode = flow->mode,
		.state = flow->state,
		.flags = htonl(flow->flags),
		.idle = htonl(flow->idle),
	};

	memcpy(record.vip, &flow->vip, RINGLB_ENDPOINT_LEN);
	memcpy(record.client, &flow->client, RINGLB_ENDPOINT_LEN);
	memcpy(record.backend, &flow->backend, RINGLB_ENDPOINT_LEN);
	memcpy(record.source, &flow->source, RINGLB_ENDPOINT_LEN);
	memcpy(record.vrf, flow->vrf, VRF_NAME_SIZE);
	stream->count++;
	return write_hashed(stream, &record, sizeof(record), err);
}

int flow_file_write(FILE *file, struct client *client, u64 *count,
		    struct error *err)
{
	const struct header header = { MAGIC, htonl(VERSION) };
	struct stream stream = { .file = file };
	u8 digest[DIGEST_LEN];

	crypto_generichash_init(&stream.digest, nullptr, 0, DIGEST_LEN);
	if (write_hashed(&stream, &header, sizeof(header), err) ||
	    kernel_dump_flows(client, nullptr, write_flow, &stream, err))
		return -1;
	crypto_generichash_final(&stream.digest, digest, DIGEST_LEN);
	if (fwrite(digest, DIGEST_LEN, 1, file) != 1 || fflush(file))
		return error_set_errno(err, errno, "cannot write");
	*count = stream.count;
	return 0;
}

/* Checks the header and digest, and sets @stream->count to the record count. */
static int verify_file(struct stream *stream, struct error *err)
{
	u8 digest[DIGEST_LEN];
	struct header header;
	struct record record;
	size_t len;

	if (fread(&header, sizeof(header), 1, stream->file) != 1 ||
	    memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0)
		return error_set_input(err,
				       "not a file from 'ringlb flow save'");
	if (ntohl(header.version) != VERSION)
		return error_set_input(
			err, "a flow file of version %u needs a newer ringlb",
			ntohl(header.version));

	crypto_generichash_init(&stream->digest, nullptr, 0, DIGEST_LEN);
	crypto_generichash_update(&stream->digest, (u8 *)&header,
				  sizeof(header));
	while ((len = fread(&record, 1, sizeof(record), stream->file)) ==
	       sizeof(record)) {
		crypto_generichash_update(&stream->digest, (u8 *)&record, len);
		stream->count++;
	}
	crypto_generichash_final(&stream->digest, digest, DIGEST_LEN);
	if (len != DIGEST_LEN || memcmp(&record, digest, DIGEST_LEN) != 0)
		return error_set_input(err,
				       "the flow file is truncated or corrupt");
	return 0;
}

static void decode_record(struct flow *flow, const struct record *record)
{
	*flow = (struct flow){
		.protocol = record->protocol,
		.mode = record->mode,
		.state = record->state,
		.flags = ntohl(record->flags),
		.idle = ntohl(record->idle),
	};
	memcpy(&flow->vip, record->vip, RINGLB_ENDPOINT_LEN);
	memcpy(&flow->client, record->client, RINGLB_ENDPOINT_LEN);
	memcpy(&flow->backend, record->backend, RINGLB_ENDPOINT_LEN);
	memcpy(&flow->source, record->source, RINGLB_ENDPOINT_LEN);
	memcpy(flow->vrf, record->vrf, VRF_NAME_SIZE - 1);
}

int flow_file_read(FILE *file, flow_fn *fn, void *arg, struct error *err)
{
	struct stream stream = { .file = file };
	struct record record;
	struct flow flow;

	if (verify_file(&stream, err))
		return -1;
	if (fseek(file, sizeof(struct header), SEEK_SET))
		return error_set_input(
			err, "a flow file cannot be read from a pipe");
	while (stream.count--) {
		if (fread(&record, sizeof(record), 1, file) != 1)
			return error_set_failed(
				err, "the flow file changed while it was read");
		decode_record(&flow, &record);
		if (fn(&flow, arg, err))
			return -1;
	}
	return 0;
}
