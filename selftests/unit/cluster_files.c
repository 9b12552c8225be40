// SPDX-License-Identifier: GPL-2.0
/* Tests the parsers of cluster.yaml and cluster.key. */
#include "kselftest_harness.h"

#undef __printf /* the library has its own */
#include "daemon/cluster/config.h"

#define KEY "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

static struct node_config config;
static struct error err;

static int parse_file(const char *text, bool is_key_file)
{
	FILE *file = fmemopen((void *)text, strlen(text), "r");
	int ret;

	cluster_config_free(&config);
	err = (struct error){};
	ret = is_key_file ?
		      cluster_config_parse_keys(&config.self.keys, file, &err) :
		      cluster_config_parse(&config, file, &err);
	fclose(file);
	return ret;
}

TEST(gateways_are_sorted_and_get_the_default_port)
{
	ASSERT_EQ(
		parse_file(
			"\xef\xbb\xbfGateways:\r\n- 10.0.0.2:7 # two\r\n\r\n- 10.0.0.1\r\n",
			false),
		0);
	ASSERT_EQ(config.nr_gateways, 2);
	EXPECT_EQ(strcmp(endpoint_format(&config.gateways[0]).s,
			 "10.0.0.1:9655"),
		  0);
	EXPECT_EQ(strcmp(endpoint_format(&config.gateways[1]).s, "10.0.0.2:7"),
		  0);
	EXPECT_EQ(config.copies, 2);
}

TEST(keys_allow_bom_crlf_and_comments)
{
	static const char *const texts[] = {
		KEY,
		"\xef\xbb\xbf" KEY "\r\n",
		"# since May\n\n  " KEY " # in use\n\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		ASSERT_EQ(parse_file(texts[i], true), 0);
		EXPECT_EQ(config.self.keys.count, 1);
		for (int byte = 0; byte < 32; byte++)
			EXPECT_EQ(config.self.keys.key[0][byte], byte);
	}
}

TEST(errors_name_the_line_and_the_cause)
{
	static const struct {
		bool is_key_file;
		u32 line;
		const char *text, *expected_message;
	} cases[] = {
		{ false, 0, "copies: 2", "must list every gateway" },
		{ false, 0, "gateways: []", "must list every gateway" },
		{ false, 1, "gateways: 10.0.0.1", "must be a list" },
		{ false, 3, "gateways:\n- 10.0.0.1\n- 10.0.0.1:9655", "twice" },
		{ false, 3, "gateways:\n- 10.0.0.1\n- fd00::1", "all IPv4" },
		{ false, 1, "gateways: [0.0.0.0]", "cannot be" },
		{ false, 1, "gateways: [gw1.example]", "gw1.example" },
		{ false, 2, "gateways: [10.0.0.1]\ncopies: 9", "8" },
		{ false, 2, "gateways: [10.0.0.1]\nkey: x", "unknown" },
		{ true, 0, "# none yet\n", "no key" },
		{ true, 1, KEY "0", "64 hexadecimal" },
		{ true, 1, KEY "00", "64 hexadecimal" },
		{ true, 1, &KEY[2], "64 hexadecimal" },
		{ true, 2, KEY "\nsecret", "64 hexadecimal" },
		{ true, 3, KEY "\n" KEY "\n" KEY, "more than 2" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(parse_file(cases[i].text, cases[i].is_key_file), -1);
		EXPECT_TRUE(!!strstr(err.message, cases[i].expected_message))
		TH_LOG("%s: %s", cases[i].text, err.message);
		EXPECT_EQ(err.line, cases[i].line);
	}
}

TEST(gateway_count_is_limited)
{
	static char text[MAX_GATEWAYS * 16] = "gateways:\n";
	char *end = text + strlen(text);

	for (u32 i = 0; i < MAX_GATEWAYS; i++)
		end += sprintf(end, "- 10.0.%u.%u\n", i / 256, i % 256);
	EXPECT_EQ(parse_file(text, false), 0);
	sprintf(end, "- 10.1.0.0\n");
	EXPECT_EQ(parse_file(text, false), -1);
	EXPECT_STREQ(err.message, "more than 4096 gateways");
}

TEST_HARNESS_MAIN
