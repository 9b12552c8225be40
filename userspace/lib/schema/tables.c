// SPDX-License-Identifier: GPL-2.0
/*
 * The keyword tables. To add a setting, add a field to the model and a row
 * here.
 */
#include <ctype.h>

#include "lib/schema/tables.h"

constexpr u32 HTTP_TYPES = 1U << CHECK_HTTP | 1U << CHECK_HTTPS;
constexpr int HOUR_MS = 3600000;

/* Whether @text has only letters, digits and characters of @punctuation. */
static bool is_alnum_or(const char *text, const char *punctuation)
{
	for (; *text; text++)
		if (!isalnum((u8)*text) && !strchr(punctuation, *text))
			return false;
	return true;
}

#define URL_PUNCTUATION "!\"$%&'()*+,-./:;<=>?@[\\]^_`{|}~"

static int validate_device_name(const char *text, struct error *err)
{
	if (!is_alnum_or(text, URL_PUNCTUATION "#") || strpbrk(text, "/:"))
		return error_set_input(err, "'%s' is not a valid device name",
				       text);
	return 0;
}

static int validate_url_path(const char *text, struct error *err)
{
	if (*text != '/' || !is_alnum_or(text, URL_PUNCTUATION))
		return error_set_input(
			err,
			"'%s' must start with '/', and encode spaces, '#' and non-ASCII bytes as %%XX",
			text);
	return 0;
}

static int validate_host(const char *text, struct error *err)
{
	if (!is_alnum_or(text, "-._:[]"))
		return error_set_input(err, "'%s' is not HOST or HOST:PORT",
				       text);
	return 0;
}

static int validate_file_path(const char *text, struct error *err)
{
	if (*text && (*text != '/' || !is_alnum_or(text, URL_PUNCTUATION "# ")))
		return error_set_input(
			err, "'%s' is not an absolute path in ASCII", text);
	return 0;
}

/* clang-format off */
static const struct keyword service_rows[] = {
	{ "name", "the service's name", "NAME",
	  KEYWORD_FIELD(service, name),
	  .type = VALUE_STRING, .attr = RINGLB_A_NAME,
	  .validate = service_validate_name,
	  .flags = KEYWORD_REQUIRED | KEYWORD_FIXED },
	{ "protocol", "the transport protocol", .names = &protocol_names,
	  KEYWORD_FIELD(service, protocol),
	  .type = VALUE_NAME, .attr = RINGLB_A_PROTOCOL,
	  .flags = KEYWORD_REQUIRED | KEYWORD_FIXED },
	{ "address", "where clients connect", "VIP:PORT",
	  KEYWORD_FIELD(service, vip),
	  .type = VALUE_VIP, .attr = RINGLB_A_VIP,
	  .flags = KEYWORD_REQUIRED | KEYWORD_FIXED },
	{ "vrf", "the VRF that holds the VIP", "DEVICE",
	  KEYWORD_FIELD(service, vrf),
	  .type = VALUE_STRING, .attr = RINGLB_A_VRF,
	  .validate = validate_device_name, .flags = KEYWORD_FIXED },
	{ "mode", "how packets reach a backend", .names = &mode_names,
	  KEYWORD_FIELD(service, mode),
	  .type = VALUE_NAME, .attr = RINGLB_A_MODE },
	{ "hash", "the input of the backend hash", .names = &hash_names,
	  KEYWORD_FIELD(service, hash),
	  .type = VALUE_NAME, .attr = RINGLB_A_HASH },
	{ "hash-key", "the hash key, 32 hex digits", "HEX",
	  KEYWORD_FIELD(service, hash_key),
	  .type = VALUE_KEY, .attr = RINGLB_A_HASH_KEY },
	{ "idle-timeout", "when an idle flow expires", "TIME",
	  KEYWORD_FIELD(service, idle_timeout),
	  .type = VALUE_SECONDS, .attr = RINGLB_A_IDLE_TIMEOUT,
	  .min = 1, .max = RINGLB_MAX_IDLE_TIMEOUT },
	{ "gue-port", "the backends' port in gue mode", "PORT",
	  KEYWORD_FIELD(service, gue_port),
	  .type = VALUE_PORT,
	  .attr = RINGLB_A_GUE_PORT, .min = 1, .max = UINT16_MAX },
	{ "sources", "source addresses in full-nat mode", "ADDR,...|auto",
	  KEYWORD_FIELD(service, sources),
	  .type = VALUE_SOURCES, .attr = RINGLB_A_SOURCES },
	{ "when-all-down", "if every backend fails its check",
	  .names = &when_all_down_names,
	  KEYWORD_FIELD(service, when_all_down),
	  .type = VALUE_NAME, .attr = RINGLB_A_WHEN_ALL_DOWN },
	{ "slow-start", "how long a backend takes to ramp up", "TIME",
	  KEYWORD_FIELD(service, slow_start),
	  .type = VALUE_SECONDS,
	  .attr = RINGLB_A_SLOW_START, .max = RINGLB_MAX_SLOW_START },
	{ "firewall", "which packets pass the firewall",
	  .names = &firewall_names,
	  KEYWORD_FIELD(service, firewall),
	  .type = VALUE_NAME, .attr = RINGLB_A_FIREWALL },
	{ "on-down", "the connections of a backend that fails",
	  .names = &on_down_names,
	  KEYWORD_FIELD(service, on_down),
	  .type = VALUE_NAME, .attr = RINGLB_A_ON_DOWN },
	{ "failback", "leave the backups when a primary recovers",
	  .names = &yes_no_names,
	  KEYWORD_FIELD(service, failback),
	  .type = VALUE_NAME, .attr = RINGLB_A_FAILBACK },
};

static const struct keyword check_rows[] = {
	{ "type", "how ringlbd probes the backends", .names = &check_type_names,
	  KEYWORD_FIELD(check, type),
	  .type = VALUE_NAME, .flags = KEYWORD_REQUIRED },
	{ "port", "port to probe; 0 for the backend's", "PORT",
	  KEYWORD_FIELD(check, port),
	  .type = VALUE_PORT, .max = UINT16_MAX },
	{ "interval", "from one probe to the next", "TIME",
	  KEYWORD_FIELD(check, interval),
	  .type = VALUE_MILLISECONDS,
	  .min = 10, .max = HOUR_MS },
	{ "timeout", "for a whole probe", "TIME",
	  KEYWORD_FIELD(check, timeout),
	  .type = VALUE_MILLISECONDS,
	  .min = 10, .max = HOUR_MS },
	{ "rise", "consecutive passes to mark up", "N",
	  KEYWORD_FIELD(check, rise),
	  .type = VALUE_NUMBER, .min = 1, .max = 255 },
	{ "fall", "consecutive failures to mark down", "N",
	  KEYWORD_FIELD(check, fall),
	  .type = VALUE_NUMBER, .min = 1, .max = 255 },
	{ "path", "the path to request", "PATH",
	  KEYWORD_FIELD(check, path),
	  .type = VALUE_STRING, .validate = validate_url_path,
	  .check_types = HTTP_TYPES },
	{ "host", "the name to request and to verify", "HOST",
	  KEYWORD_FIELD(check, host),
	  .type = VALUE_STRING, .validate = validate_host,
	  .check_types = HTTP_TYPES },
	{ "status", "the status to expect; 0 for any 2xx", "N",
	  KEYWORD_FIELD(check, status),
	  .type = VALUE_NUMBER, .max = 599,
	  .check_types = HTTP_TYPES },
	{ "send", "the datagram to send", "TEXT",
	  KEYWORD_FIELD(check, send),
	  .type = VALUE_BYTES, .check_types = 1U << CHECK_UDP },
	{ "expect", "what the reply must contain", "TEXT",
	  KEYWORD_FIELD(check, expect),
	  .type = VALUE_BYTES,
	  .check_types = HTTP_TYPES | 1U << CHECK_UDP },
	{ "verify", "whether to verify the certificate", .names = &yes_no_names,
	  KEYWORD_FIELD(check, verify),
	  .type = VALUE_NAME, .check_types = 1U << CHECK_HTTPS },
	{ "ca", "the authorities to trust", "FILE",
	  KEYWORD_FIELD(check, ca),
	  .type = VALUE_STRING, .validate = validate_file_path,
	  .check_types = 1U << CHECK_HTTPS },
};

/* The health values that a user can set. */
static const struct enum_names health_override_names = ENUM_NAMES(
	[RINGLB_HEALTH_UP] = "up", [RINGLB_HEALTH_DOWN] = "down");

static const struct keyword backend_rows[] = {
	{ "address", "the backend's address", "ADDR[:PORT]",
	  KEYWORD_FIELD(backend, endpoint),
	  .type = VALUE_ENDPOINT,
	  .flags = KEYWORD_REQUIRED | KEYWORD_FIXED },
	{ "weight", "share relative to other backends", "N",
	  KEYWORD_FIELD(backend, weight),
	  .type = VALUE_NUMBER, .attr = RINGLB_A_WEIGHT,
	  .max = RINGLB_MAX_WEIGHT },
	{ "backup", "serve only while no other is up", .names = &yes_no_names,
	  KEYWORD_FIELD(backend, backup),
	  .type = VALUE_NAME, .attr = RINGLB_A_BACKUP },
	{ "health", "override the service's check", .names = &health_override_names,
	  KEYWORD_FIELD(backend, health),
	  .type = VALUE_NAME, .attr = RINGLB_A_HEALTH,
	  .flags = KEYWORD_STATE },
};

static const struct keyword config_rows[] = {
	{ "max-flows", "the size of the flow table", "N",
	  KEYWORD_FIELD(config, max_flows),
	  .type = VALUE_NUMBER,
	  .attr = RINGLB_A_MAX_FLOWS, .min = 1, .max = RINGLB_MAX_FLOWS },
	{ "max-client-flows", "the most flows that one client may have",
	  "N|auto", KEYWORD_FIELD(config, max_client_flows),
	  .type = VALUE_NUMBER_OR_AUTO,
	  .attr = RINGLB_A_MAX_CLIENT_FLOWS, .max = RINGLB_MAX_FLOWS },
};

DEFINE_KEYWORD_TABLE(service_keywords, "service", service_rows);
DEFINE_KEYWORD_TABLE(check_keywords, "check", check_rows);
DEFINE_KEYWORD_TABLE(backend_keywords, "backend", backend_rows);
DEFINE_KEYWORD_TABLE(config_keywords, "top-level", config_rows);
/* clang-format on */

static u64 get_used_keywords(const struct keyword_table *table,
			     const void *object, const void *defaults)
{
	return keywords_find_flagged(table, KEYWORD_REQUIRED) |
	       keywords_diff(table, object, defaults);
}

u64 service_get_used_keywords(const struct service *service)
{
	struct service defaults;

	service_init(&defaults);
	if (service->idle_timeout)
		defaults.idle_timeout =
			service_get_default_idle_timeout(service);
	return get_used_keywords(&service_keywords, service, &defaults);
}

u64 check_get_used_keywords(const struct check *check)
{
	struct check defaults;

	check_init(&defaults);
	return get_used_keywords(&check_keywords, check, &defaults);
}

u64 backend_get_used_keywords(const struct backend *backend)
{
	struct backend defaults;

	backend_init(&defaults);
	return get_used_keywords(&backend_keywords, backend, &defaults);
}

bool check_supports_keyword(const struct check *check,
			    const struct keyword *keyword)
{
	if (keyword->flags & KEYWORD_REQUIRED)
		return true;
	return check->type != CHECK_NONE &&
	       (!keyword->check_types ||
		keyword->check_types & 1U << check->type);
}
