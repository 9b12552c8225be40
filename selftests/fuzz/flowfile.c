// SPDX-License-Identifier: GPL-2.0
/* Fuzzes the flow file reader, without and with a valid trailing digest. */
#include <sodium/crypto_generichash.h>

#include "lib/format/flow_file.h"
#include "lib/fuzz.h"

static int check_flow(const struct flow *flow, void *arg, struct error *err)
{
	assert(strnlen(flow->vrf, sizeof(flow->vrf)) < sizeof(flow->vrf));
	assert(endpoint_format(&flow->client).s[0]);
	assert(enum_format(&protocol_names, flow->protocol).s[0]);
	assert(enum_format(&mode_names, flow->mode).s[0]);
	assert(enum_format(&flow_state_names, flow->state).s[0]);
	++*(size_t *)arg;
	return 0;
}

static void read_flows(const u8 *data, size_t size)
{
	FILE *file = open_input(data, size);
	struct error err = {};
	size_t flows = 0;

	if (flow_file_read(file, check_flow, &flows, &err)) {
		assert_input_error(&err);
		assert(!flows);
	}
	fclose(file);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	u8 *with_digest = malloc(size + crypto_generichash_BYTES);

	read_flows(data, size);
	memcpy(with_digest, data, size);
	crypto_generichash(with_digest + size, crypto_generichash_BYTES, data,
			   size, nullptr, 0);
	read_flows(with_digest, size + crypto_generichash_BYTES);
	free(with_digest);
	return 0;
}
