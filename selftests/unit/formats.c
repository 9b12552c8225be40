// SPDX-License-Identifier: GPL-2.0
/* Parsing and formatting of values, YAML, health checks and flow files. */
#include "kselftest_harness.h"

#include "lib/format/config_file.h"
#include "lib/format/flow_file.h"
#include "lib/mapping/mapping.h"
#include "lib/mapping/fingerprint.h"
#include "lib/mapping/remap_estimate.h"
#include "lib/schema/check_codec.h"
#include "lib/schema/validate.h"

#define DATA_DIRECTORY "../data/"
#define SERVICE_YAML \
	"services:\n- name: web\n  protocol: tcp\n  address: 203.0.113.10:80\n"
#define BACKENDS \
	"  backends: [{address: 10.1.0.2}, {address: 10.1.0.3, weight: 2}]\n"

static struct error err;
static char buffer[4096];

static int load_config(struct config *config, const char *text, size_t len)
{
	FILE *file = fmemopen((char *)text, len, "r");
	int ret = config_read(config, file, &err);

	fclose(file);
	return ret;
}

/* Returns the text as "save" would write it, or "LINE: ERROR". Caller frees. */
static char *read_and_write(const char *text)
{
	struct config config;
	size_t len;
	char *out;
	FILE *file = open_memstream(&out, &len);

	if (load_config(&config, text, strlen(text)) ||
	    config_write(&config, file, &err))
		fprintf(file, "%u: %s", err.line, err.message);
	config_free(&config);
	fclose(file);
	return out;
}

static size_t read_data(const char *path)
{
	FILE *file = fopen(path, "r");
	size_t len;

	if (!file)
		abort();
	len = fread(buffer, 1, sizeof(buffer) - 1, file);
	buffer[len] = '\0';
	fclose(file);
	return len;
}

TEST(values)
{
	/*
	 * A keyword, its input, and the formatted value or nullptr if invalid.
	 */
	static const char *const cases[][3] = {
		{ "address", "1.2.3.4:1-65535", "1.2.3.4:*" },
		{ "address", "[2001:DB8:0::1]:80-80", "[2001:db8::1]:80" },
		{ "address", "[::ffff:1.2.3.4]:80", "1.2.3.4:80" },
		{ "address", "1.2.3.4:0" },
		{ "address", "1.2.3.4:90-80" },
		{ "address", "1.2.3.4:80-" },
		{ "address", "1.2.3.4:4294967376" },
		{ "address", "1.2.3.010:80" },
		{ "address", "1.2.3:80" },
		{ "address", "2001:db8::1:80" },
		{ "address", "[2001:db8::1]80" },
		{ "idle-timeout", "90", "1m30s" },
		{ "idle-timeout", "168h", "7d" },
		{ "idle-timeout", "7d1s" },
		{ "idle-timeout", "0" },
		{ "idle-timeout", "1500ms" },
		{ "idle-timeout", "1.5h" },
		{ "idle-timeout", "1h30" },
		{ "idle-timeout", "1s1h" },
		{ "idle-timeout", "18446744073709551617s" },
		{ "gue-port", "-1" },
		{ "gue-port", "" },
		{ "mode", "Full-NAT", "full-nat" },
		{ "hash-key", "00112233445566778899aabbccddeefg" },
		{ "sources", "::1, ::2", "::1,::2" },
		{ "sources", "::1," },
		{ "sources",
		  "::1,::2,::3,::4,::5,::6,::7,::8,::9,::a,::b,::c,::d,::e,::f,::10,::11" },
	};
	char text[VALUE_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct keyword *keyword =
			keyword_find(&service_keywords, cases[i][0]);
		struct service service;
		const char *actual = "rejected";

		service_init(&service);
		if (!keyword_parse(keyword, &service, cases[i][1], &err))
			actual = keyword_format(keyword, &service, text);
		EXPECT_STREQ(cases[i][2] ?: "rejected", actual);
	}
}

TEST(other_spellings)
{
	static const char *const texts[] = {
		"\xef\xbb\xbf# hello\r\n\r\nservices:\r\n- Name: web \r\n  protocol: TCP # !\r\n"
		"  address: \"203.0.113.10:80\"\r\n  check: none\r\n  backends:\r\n"
		"  - address: 10.1.0.3:80\r\n    weight: '2'\r\n  - address: 10.1.0.2",
		"{services: [{backends: [{address: 10.1.0.2, backup: false},\n"
		"{address: 10.1.0.3, weight: 2}], \"name\":\"web\",\n"
		"protocol: tcp, address: '203.0.113.10:80'}]}",
		"%YAML 1.1\n---\n" SERVICE_YAML
		"  idle-timeout: 3h\n  sources: []\n" BACKENDS "...\n",
	};
	char *canonical = read_and_write(SERVICE_YAML BACKENDS);

	ASSERT_NE(NULL, strstr(canonical, "{address: 10.1.0.3:80, weight: 2}"));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		EXPECT_STREQ(canonical, read_and_write(texts[i]));
}

TEST(aliases)
{
	struct text address;
	struct config config;
	const char *text = SERVICE_YAML
		"  backends: &all [&one {address: 10.1.0.2, weight: &w 7}]\n"
		"- {name: x, protocol: udp, address: 1.1.1.1:1, backends: &more [*one, {address: 10.1.0.3, weight: *w}]}\n"
		"- {name: y, protocol: udp, address: 1.1.1.1:2, backends: *more}\n";

	ASSERT_EQ(0, load_config(&config, text, strlen(text)));
	ASSERT_EQ(2, config.services[2].nr_backends);
	address = endpoint_format(&config.services[2].backends[0].endpoint);
	EXPECT_STREQ("10.1.0.2:2", address.s);
	EXPECT_EQ(7, config.services[2].backends[0].weight);
	EXPECT_EQ(7, config.services[2].backends[1].weight);
}

TEST(errors_name_their_line)
{
	static const char *const cases[][2] = {
		{ "# nothing\n", "2: the file is empty" },
		{ "max-flows: 5\n", "1: 'services' is missing" },
		{ SERVICE_YAML, "2: 'backends' is missing" },
		{ SERVICE_YAML "  backends:\n",
		  "5: 'backends' must be a list" },
		{ SERVICE_YAML BACKENDS "  name: x\n",
		  "6: 'name' is given twice" },
		{ SERVICE_YAML BACKENDS BACKENDS,
		  "6: 'backends' is given twice" },
		{ SERVICE_YAML BACKENDS "  mode: nat\xc2\xa0\n",
		  "6: 'nat\xc2\xa0' has a no-break" },
		{ SERVICE_YAML BACKENDS "  mode:\n", "6: 'mode' has no value" },
		{ SERVICE_YAML BACKENDS "  colour: red\n",
		  "6: unknown service key 'colour'" },
		{ SERVICE_YAML BACKENDS "\tmode: nat\n",
		  "6: YAML is indented with spaces" },
		{ SERVICE_YAML BACKENDS "# caf\xe9\n",
		  "6: not YAML text in UTF-8" },
		{ SERVICE_YAML BACKENDS "---\n" SERVICE_YAML BACKENDS,
		  "6: a second YAML document" },
		{ SERVICE_YAML BACKENDS "  vrf: \"a\\0b\"\n",
		  "6: a value cannot contain a NUL" },
		{ SERVICE_YAML BACKENDS "  check: {path: /}\n",
		  "6: the check has no 'type'" },
		{ SERVICE_YAML BACKENDS "  check: {type: tcp, send: x}\n",
		  "6: a check of type tcp has no 'send'" },
		{ SERVICE_YAML "  backends: [{address: 1.1.1.1, health: up}]",
		  "5: unknown backend key" },
		{ SERVICE_YAML "  backends: &a [*a]\n",
		  "5: alias '*a' refers to" },
		{ SERVICE_YAML "  backends:\n  - address: [fd00::1]:80\n",
		  "6: " },
		{ SERVICE_YAML
		  "  backends:\n  - address: 1.1.1.1\n  - address: 1.1.1.1:80\n",
		  "7: service web: backend 1.1.1.1:80 is listed twice" },
		{ SERVICE_YAML BACKENDS
		  "- {name: web, protocol: udp, address: 1.1.1.1:1, backends: []}",
		  "6: service web: duplicate service name" },
		{ SERVICE_YAML BACKENDS
		  "- {name: a, protocol: tcp, address: 203.0.113.10:1-90, backends: []}\n"
		  "- {name: b, protocol: tcp, address: 203.0.113.10:90-99, backends: []}\n",
		  "7: service b: 203.0.113.10:90-99 overlaps service a" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *actual = read_and_write(cases[i][0]);

		EXPECT_EQ(actual, strstr(actual, cases[i][1]))
		TH_LOG("expected \"%s\", actual \"%s\"", cases[i][1], actual);
	}
}

TEST(a_truncated_saved_file_is_rejected)
{
	size_t len = read_data(DATA_DIRECTORY "every-keyword.yaml");
	struct config config;

	EXPECT_STREQ(buffer, read_and_write(buffer));
	for (size_t cut = 1; cut < len - 1; cut++)
		EXPECT_EQ(0, load_config(&config, buffer, cut) ? 0 : cut);
}

TEST(check_encoding)
{
	static const char current[] = "type\0http\0interval\0"
				      "5s\0path\0/up";
	static const char newer[] = "type\0http\0method\0HEAD\0rise\0"
				    "7";
	char data[RINGLB_MAX_CHECK_LEN];
	struct check check;

	check_decode(&check, current, sizeof(current));
	EXPECT_EQ(5000, check.interval);
	ASSERT_EQ(sizeof(current), check_encode(&check, data));
	EXPECT_EQ(0, memcmp(current, data, sizeof(current)));

	check_decode(&check, newer, sizeof(newer));
	EXPECT_EQ(7, check.rise);
	EXPECT_STREQ("method", check.unknown);
	EXPECT_EQ(-1, check_validate(&check, &err));

	check_decode(&check, current, sizeof(current) - 1);
	EXPECT_EQ(CHECK_UNKNOWN, check.type);
}

static int describe_flow(const struct flow *flow, void *file, struct error *e)
{
	fprintf(file, "%u %s %s %s %s '%s' %u %u %u %u\n", flow->protocol,
		endpoint_format(&flow->client).s, endpoint_format(&flow->vip).s,
		endpoint_format(&flow->source).s,
		endpoint_format(&flow->backend).s, flow->vrf, flow->mode,
		flow->state, flow->flags, flow->idle);
	return 0;
}

static const char *read_flows(size_t len)
{
	static char text[1024];
	FILE *in = fmemopen(buffer, len, "r");
	FILE *out = fmemopen(text, sizeof(text), "w");

	if (flow_file_read(in, describe_flow, out, &err))
		fputs("rejected", out);
	fclose(in);
	fclose(out);
	return text;
}

TEST(flow_file_version_1)
{
	size_t len = read_data(DATA_DIRECTORY "flows-v1");

	EXPECT_STREQ(
		"6 192.0.2.2:4000 203.0.113.10:80 10.1.0.1:61000 10.1.0.2:8080 'red' 1 3 1 5000\n"
		"17 [2001:db8::2]:999 [2001:db8::1]:53 [2001:db8::2]:999 10.1.0.3:53 '' 4 2 0 0\n",
		read_flows(len));
	for (size_t i = 1; i < len; i++) {
		EXPECT_STREQ("rejected", read_flows(i));
		buffer[i] ^= 1;
		EXPECT_STREQ("rejected", read_flows(len));
		buffer[i] ^= 1;
	}
}

TEST(fingerprint_is_frozen)
{
	struct config config;

	ASSERT_EQ(0, load_config(&config, SERVICE_YAML BACKENDS,
				 strlen(SERVICE_YAML BACKENDS)));
	service_compute_weights(config.services);
	EXPECT_EQ(0xa5ef9805342ad03c, service_get_fingerprint(config.services));
	EXPECT_EQ(0xa5ef9805342ad03c,
		  service_get_config_fingerprint(config.services));
}

static void generate_service(struct service *service, struct mapping *mapping)
{
	service_init(service);
	service->hash_key[0] = random() % 8 == 0;
	for (int i = 0; i < 20; i++) {
		struct backend *backend = service_add_backend(service, &err);

		backend->endpoint.addr.s6_addr[15] = i;
		backend->weight = !i + random() % 4;
	}
	service_compute_weights(service);
	if (mapping_init(mapping, service, &err))
		abort();
}

TEST(the_predicted_movement_matches_the_ring)
{
	const u32 hash_count = 20000;

	for (int round = 0; round < 30; round++) {
		struct mapping before, after;
		struct service old, next;
		u32 moved = 0;
		double predicted;

		generate_service(&old, &before);
		generate_service(&next, &after);
		ASSERT_EQ(0, service_estimate_remap(&old, &next, &predicted,
						    &err));
		for (u32 i = 0; i < hash_count; i++) {
			struct ringlb_endpoint client = { .port = i };

			moved += mapping_lookup(&before, &client, 0) -
					 old.backends !=
				 mapping_lookup(&after, &client, 0) -
					 next.backends;
		}
		EXPECT_LT(abs((int)(predicted * hash_count - moved)),
			  (int)moved / 20);
	}
}

TEST_HARNESS_MAIN
