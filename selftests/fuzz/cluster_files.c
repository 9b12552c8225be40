// SPDX-License-Identifier: GPL-2.0
/* Fuzzes the parsers of cluster.yaml and cluster.key. */
#include "daemon/cluster/config.h"
#include "lib/fuzz.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	FILE *yaml = open_input(data, size), *key = open_input(data, size);
	struct node_config config;
	struct error err = {};

	if (cluster_config_parse(&config, yaml, &err))
		assert_input_error(&err);
	else
		for (u32 i = 1; i < config.nr_gateways; i++)
			assert(ringlb_endpoint_cmp(&config.gateways[i - 1],
						   &config.gateways[i]) < 0);

	if (cluster_config_parse_keys(&config.self.keys, key, &err))
		assert_input_error(&err);
	else
		assert(config.self.keys.count - 1 < LINK_MAX_KEYS);

	cluster_config_free(&config);
	fclose(yaml);
	fclose(key);
	return 0;
}
