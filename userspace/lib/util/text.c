// SPDX-License-Identifier: GPL-2.0
/* Parses and formats numbers, durations and addresses. */
#include <arpa/inet.h>
#include <stdckdint.h>

#include "lib/util/text.h"

static const struct unit {
	const char *name;
	u32 ms;
} units[] = {
	{ "d", 86400000 }, { "h", 3600000 }, { "m", 60000 },
	{ "s", 1000 },	   { "ms", 1 },
};

/*
 * Parses the digits at *@text and advances past them. @value saturates at
 * UINT64_MAX. Returns false if there is no digit.
 */
static bool consume_number(const char **text, u64 *value)
{
	const char *start = *text;

	for (*value = 0; **text >= '0' && **text <= '9'; (*text)++) {
		if (ckd_mul(value, *value, 10) ||
		    ckd_add(value, *value, **text - '0'))
			*value = UINT64_MAX;
	}
	return *text != start;
}

int number_parse(const char *text, u32 min, u32 max, u32 *value,
		 struct error *err)
{
	const char *rest = text;
	u64 number;

	if (!consume_number(&rest, &number) || *rest || number < min ||
	    number > max)
		return error_set_input(err,
				       "'%.64s' is not a number from %u to %u",
				       text, min, max);
	*value = number;
	return 0;
}

/*
 * Returns the end of the string. Avoids printf(), which would dominate the cost
 * of listing millions of flows.
 */
static char *append_number(char *cursor, u64 value)
{
	char digits[20];
	int count = 0;

	do {
		digits[count++] = '0' + value % 10;
		value /= 10;
	} while (value);
	while (count)
		*cursor++ = digits[--count];
	*cursor = '\0';
	return cursor;
}

struct text number_format(u64 value)
{
	struct text text;

	append_number(text.s, value);
	return text;
}

/*
 * Parses a unit name and advances past it. Only @first and smaller units match,
 * so units must appear in descending order.
 */
static const struct unit *consume_unit(const char **text,
				       const struct unit *first)
{
	size_t len = strcspn(*text, "0123456789");

	for (; first < units + ARRAY_SIZE(units); first++) {
		if (strlen(first->name) == len &&
		    !strncmp(*text, first->name, len)) {
			*text += len;
			return first;
		}
	}
	return nullptr;
}

static bool parse_duration_ms(const char *text, u64 *ms)
{
	const struct unit *unit = units;
	u64 count;

	*ms = 0;
	do {
		if (!consume_number(&text, &count))
			return false;
		if (!*text && unit == units)
			text = "s";
		unit = consume_unit(&text, unit);
		if (!unit)
			return false;
		if (ckd_mul(&count, count, unit->ms) || ckd_add(ms, *ms, count))
			*ms = UINT64_MAX;
		unit++;
	} while (*text);
	return true;
}

int duration_parse(const char *text, u32 min_ms, u32 max_ms, u32 *ms,
		   struct error *err)
{
	u64 total;

	if (!parse_duration_ms(text, &total))
		return error_set_input(
			err,
			"'%.64s' is not a duration like 500ms, 30s, 5m or 1h30m",
			text);
	if (total < min_ms || total > max_ms)
		return error_set_input(err, "'%.64s' is not between %s and %s",
				       text, duration_format(min_ms).s,
				       duration_format(max_ms).s);
	*ms = total;
	return 0;
}

struct text duration_format(u64 ms)
{
	struct text text = { "0s" };
	char *cursor = text.s;

	for (const struct unit *unit = units; ms; unit++) {
		if (ms >= unit->ms)
			cursor = stpcpy(append_number(cursor, ms / unit->ms),
					unit->name);
		ms %= unit->ms;
	}
	return text;
}

struct in6_addr ip_from_bytes(const void *bytes, size_t len)
{
	struct in6_addr ip = { .s6_addr = { [10] = 0xff, [11] = 0xff } };

	memcpy(ip.s6_addr + sizeof(ip) - len, bytes, len);
	return ip;
}

static int parse_ip_substring(const char *text, size_t len, struct in6_addr *ip,
			      struct error *err)
{
	char copy[INET6_ADDRSTRLEN];
	struct in_addr v4;

	if (len < sizeof(copy)) {
		memcpy(copy, text, len);
		copy[len] = '\0';
		if (inet_pton(AF_INET, copy, &v4) == 1) {
			*ip = ip_from_bytes(&v4, sizeof(v4));
			return 0;
		}
		if (inet_pton(AF_INET6, copy, ip) == 1)
			return 0;
	}
	return error_set_input(err, "'%.*s' is not an IPv4 or IPv6 address",
			       len < 64 ? (int)len : 64, text);
}

int ip_parse(const char *text, struct in6_addr *ip, struct error *err)
{
	return parse_ip_substring(text, strlen(text), ip, err);
}

static char *append_ip(char *cursor, const struct in6_addr *ip, bool brackets)
{
	if (ip_is_v4(ip)) {
		for (int i = 12; i < 15; i++)
			cursor = stpcpy(append_number(cursor, ip->s6_addr[i]),
					".");
		return append_number(cursor, ip->s6_addr[15]);
	}
	cursor = stpcpy(cursor, brackets ? "[" : "");
	inet_ntop(AF_INET6, ip, cursor, INET6_ADDRSTRLEN);
	return stpcpy(cursor + strlen(cursor), brackets ? "]" : "");
}

struct text ip_format(const struct in6_addr *ip)
{
	struct text text;

	append_ip(text.s, ip, false);
	return text;
}

int prefix_parse(const char *text, struct prefix *prefix, struct error *err)
{
	size_t len = strcspn(text, "/");
	u32 bits;

	if (parse_ip_substring(text, len, &prefix->addr, err))
		return -1;
	bits = ip_is_v4(&prefix->addr) ? 32 : 128;
	if (text[len] && number_parse(text + len + 1, 0, bits, &bits, err))
		return error_prefix(err, "prefix length");
	prefix->len = bits;
	return 0;
}

/*
 * Parses the address into @ip. Sets @port to the text after the port separator,
 * or to nullptr if there is none.
 */
static int split_address_port(const char *text, struct in6_addr *ip,
			      const char **port, struct error *err)
{
	const char *end = strchr(text, ':');

	*port = nullptr;
	if (*text == '[') {
		end = strchr(text, ']');
		if (!end || (end[1] && end[1] != ':'))
			return error_set_input(
				err, "'%.64s' is not [ADDRESS]:PORT", text);
		if (end[1])
			*port = end + 2;
		return parse_ip_substring(text + 1, end - text - 1, ip, err);
	}
	if (!end || strchr(end + 1, ':'))
		return ip_parse(text, ip, err);
	*port = end + 1;
	return parse_ip_substring(text, end - text, ip, err);
}

/* "2001:db8::1:80" is both a valid address and an ADDRESS:PORT. */
static bool may_end_in_port(const char *text)
{
	const char *colon = strrchr(text, ':');
	struct in6_addr ip;
	struct error err;
	u32 port;

	return colon && !number_parse(colon + 1, 1, UINT16_MAX, &port, &err) &&
	       !parse_ip_substring(text, colon - text, &ip, &err);
}

int endpoint_parse(const char *text, struct ringlb_endpoint *endpoint,
		   struct error *err)
{
	const char *port;
	u32 number = 0;

	memset(endpoint, 0, sizeof(*endpoint));
	if (split_address_port(text, &endpoint->addr, &port, err))
		return -1;
	if (port && number_parse(port, 1, UINT16_MAX, &number, err))
		return error_prefix(err, "port");
	if (!port && may_end_in_port(text))
		return error_set_input(
			err,
			"'%s' is ambiguous: write [ADDRESS] or [ADDRESS]:PORT",
			text);
	endpoint->port = htons(number);
	return 0;
}

struct text endpoint_format(const struct ringlb_endpoint *endpoint)
{
	struct text text;
	char *cursor = append_ip(text.s, &endpoint->addr, true);

	if (endpoint->port)
		append_number(stpcpy(cursor, ":"), ntohs(endpoint->port));
	return text;
}

static bool parse_port_range(const char *text, u64 *first, u64 *last)
{
	if (!strcmp(text, "*"))
		text = "1-65535";
	if (!consume_number(&text, first))
		return false;
	*last = *first;
	if (*text == '-') {
		text++;
		consume_number(&text, last);
	}
	return !*text && *first && *first <= *last && *last <= UINT16_MAX;
}

int vip_parse(const char *text, struct vip *vip, struct error *err)
{
	const char *ports;
	u64 first, last;

	if (split_address_port(text, &vip->addr, &ports, err))
		return -1;
	if (!ports)
		return error_set_input(
			err, "'%s' has no port: write it like %s:80", text,
			ip_is_v4(&vip->addr) ? "192.0.2.1" : "[2001:db8::1]");
	if (!parse_port_range(ports, &first, &last))
		return error_set_input(
			err,
			"'%.64s' is not a port from 1 to 65535, FIRST-LAST or *",
			ports);
	vip->port = htons(first);
	vip->port_max = htons(last);
	return 0;
}

struct text vip_format(const struct vip *vip)
{
	u16 first = ntohs(vip->port), last = ntohs(vip->port_max);
	struct text text;
	char *cursor = stpcpy(append_ip(text.s, &vip->addr, true), ":");

	if (first == 1 && last == UINT16_MAX)
		stpcpy(cursor, "*");
	else if (first == last)
		append_number(cursor, first);
	else
		append_number(stpcpy(append_number(cursor, first), "-"), last);
	return text;
}
