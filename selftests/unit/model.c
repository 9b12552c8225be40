// SPDX-License-Identifier: GPL-2.0
/* Tests the protocol, mode and keyword tables, and integer overflow in parsers. */
#include "kselftest_harness.h"

#include "lib/schema/tables.h"
#include "lib/util/array.h"

static struct error err;

TEST(only_tcp_and_udp_have_a_name_and_a_default_timeout)
{
	for (u32 number = 0; number <= UINT8_MAX; number++) {
		const struct service service = { .protocol = number };
		struct text expected_name = number_format(number);
		struct text name = enum_format(&protocol_names, number);
		u32 expected_timeout = 0;

		if (number == IPPROTO_TCP) {
			expected_name = (struct text){ "tcp" };
			expected_timeout = 3 * 3600;
		} else if (number == IPPROTO_UDP) {
			expected_name = (struct text){ "udp" };
			expected_timeout = 120;
		}
		EXPECT_STREQ(expected_name.s, name.s);
		EXPECT_EQ(expected_timeout,
			  service_get_default_idle_timeout(&service));
	}
}

TEST(mode_names_match_the_netlink_numbers)
{
	static const char *const names[] = { "nat", "full-nat", "direct",
					     "ipip", "gue" };

	for (u32 expected = 0; expected < ARRAY_SIZE(names); expected++) {
		u32 mode;

		ASSERT_EQ(0, enum_parse(&mode_names, names[expected], &mode,
					&err));
		EXPECT_EQ(expected, mode);
		EXPECT_EQ(expected < 2, mode_get_info(mode)->dnat);
	}
}

TEST(an_unknown_mode_has_no_properties)
{
	for (u32 mode = RINGLB_NR_MODES; mode <= UINT8_MAX; mode++) {
		const struct ringlb_mode_info *info = mode_get_info(mode);

		EXPECT_FALSE(info->dnat);
		EXPECT_FALSE(info->snat);
		EXPECT_EQ(RINGLB_ENCAP_NONE, info->encap);
	}
}

/* keyword_parse() writes a u32 for these types, whatever the field's type. */
TEST(numeric_keywords_have_u32_fields)
{
	const struct keyword_table *tables[] = { &service_keywords,
						 &check_keywords,
						 &backend_keywords,
						 &config_keywords };
	constexpr u32 numeric_types = 1 << VALUE_NUMBER | 1 << VALUE_PORT |
				      1 << VALUE_NAME | 1 << VALUE_SECONDS |
				      1 << VALUE_MILLISECONDS;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for_each_keyword(keyword, tables[i]) {
			if (!(numeric_types & 1 << keyword->type))
				continue;
			EXPECT_EQ(sizeof(u32), keyword->size)
			TH_LOG("keyword %s", keyword->name);
		}
	}
}

TEST(a_keyword_set_holds_64_keywords)
{
	struct keyword rows[MAX_KEYWORDS];
	const struct keyword_table table = { "test", rows, MAX_KEYWORDS };
	u32 values[MAX_KEYWORDS] = {}, defaults[MAX_KEYWORDS] = {};
	struct text names[MAX_KEYWORDS];
	u64 given = 0;

	for (u32 i = 0; i < MAX_KEYWORDS; i++) {
		names[i] = number_format(i);
		rows[i] = (struct keyword){ names[i].s,
					    .offset = i * sizeof(u32),
					    .size = sizeof(u32), .max = 1 };
	}
	ASSERT_EQ(0, keyword_set(&table, values, "63", "1", &given, &err));
	ASSERT_EQ(0, keyword_set(&table, values, "31", "1", &given, &err));
	EXPECT_EQ(1ULL << 63 | 1ULL << 31, given);
	EXPECT_EQ(given, keywords_diff(&table, values, defaults));
	EXPECT_EQ(-1, keyword_set(&table, values, "63", "1", &given, &err));
}

/* Each input is a small, valid value modulo 2^64. */
TEST(numbers_and_durations_do_not_wrap)
{
	u32 value;

	EXPECT_EQ(-1, number_parse("18446744073709551617", 0, UINT32_MAX,
				   &value, &err));
	EXPECT_EQ(-1, duration_parse("18446744073709552s", 0, UINT32_MAX,
				     &value, &err));
	EXPECT_EQ(-1, duration_parse("1s18446744073709551615ms", 0, UINT32_MAX,
				     &value, &err));
}

TEST(array_grow_rejects_a_capacity_that_overflows)
{
	EXPECT_EQ(NULL, array_grow(nullptr, SIZE_MAX / 2 + 1, 1, &err));
	EXPECT_STREQ("out of memory", err.message);
}

TEST_HARNESS_MAIN
