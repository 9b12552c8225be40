// SPDX-License-Identifier: GPL-2.0
/* Parses and validates the cluster's configuration file and key file. */
#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <sodium.h>
#include <sys/stat.h>

#include "config.h"
#include "lib/format/yaml_reader.h"
#include "lib/util/sockaddr.h"

static constexpr u16 DEFAULT_PORT = 9655;
static constexpr u32 MAX_KEY_FILE_BYTES = 4096;

#define KEY_FILE_NAME "cluster.key"
#define WHITESPACE " \t\r"
#define UTF8_BOM "\xef\xbb\xbf"

#define FIELD(field) KEYWORD_FIELD(node_config, field)

/* clang-format off */
static const struct keyword cluster_keywords[] = {
	{ "copies", FIELD(copies), .type = VALUE_NUMBER,
	  .min = 1, .max = MAX_COPIES },
	{ "peer-timeout", FIELD(peer_timeout_ms), .type = VALUE_MILLISECONDS,
	  .min = 10 * NODE_TICK_MS, .max = 600000 },
	{ "ask-timeout", FIELD(lookup_timeout_ms), .type = VALUE_MILLISECONDS,
	  .min = 2 * NODE_TICK_MS, .max = RINGLB_MAX_ASK_TIMEOUT },
	{ "self", FIELD(self.address), .type = VALUE_ENDPOINT },
};

/* clang-format on */

static DEFINE_KEYWORD_TABLE(cluster_table, "cluster", cluster_keywords);

static bool is_unicast(const struct in6_addr *ip)
{
	if (ip_is_v4(ip))
		return ip->s6_addr[12] && ip->s6_addr[12] < 224;
	return !IN6_IS_ADDR_UNSPECIFIED(ip) && !IN6_IS_ADDR_MULTICAST(ip) &&
	       !IN6_IS_ADDR_LINKLOCAL(ip);
}

/* Validates @new, and inserts it into the sorted @config->gateways. */
[[nodiscard]] static int add_gateway(struct node_config *config,
				     struct ringlb_endpoint new,
				     struct error *err)
{
	struct ringlb_endpoint *gateways = config->gateways;
	u32 index = config->nr_gateways;

	new.port = new.port ?: htons(DEFAULT_PORT);
	if (index == MAX_GATEWAYS)
		return error_set_input(err, "more than %u gateways",
				       MAX_GATEWAYS);
	if (!is_unicast(&new.addr))
		return error_set_input(err, "%s cannot be a gateway's address",
				       ip_format(&new.addr).s);
	if (index && ip_is_v4(&new.addr) != ip_is_v4(&gateways->addr))
		return error_set_input(err,
				       "gateways must be all IPv4 or all IPv6");

	for (; index && ringlb_endpoint_cmp(&gateways[index - 1], &new) >= 0;
	     index--) {
		if (!ringlb_endpoint_cmp(&gateways[index - 1], &new))
			return error_set_input(err, "%s is listed twice",
					       endpoint_format(&new).s);
		gateways[index] = gateways[index - 1];
	}
	gateways[index] = new;
	config->nr_gateways++;
	return 0;
}

static int read_gateway(struct yaml_reader *reader, void *config)
{
	struct ringlb_endpoint address;

	if (reader->token.type != TOKEN_SCALAR)
		return error_set_input(
			reader->err,
			"'gateways' must list addresses; put one in quotes if it starts with '['");
	return endpoint_parse(reader->token.text, &address, reader->err) ?:
		       add_gateway(config, address, reader->err);
}

static int read_gateways(struct yaml_reader *reader, void *config)
{
	if (reader->token.type != TOKEN_LIST)
		return error_set_input(reader->err,
				       "'gateways' must be a list");
	return yaml_read_list(reader, "gateways", read_gateway, config);
}

int cluster_config_parse(struct node_config *config, FILE *file,
			 struct error *err)
{
	static const struct yaml_section sections[] = {
		{ .name = "gateways", .read = read_gateways },
		{},
	};

	*config = (struct node_config){
		.gateways = calloc(MAX_GATEWAYS, sizeof(*config->gateways)),
		.copies = 2,
		.peer_timeout_ms = 3000,
		.lookup_timeout_ms = 5000,
	};
	if (!config->gateways)
		return error_set_no_memory(err);
	if (yaml_read_document(file,
			       &(struct yaml_schema){ &cluster_table, sections,
						      nullptr },
			       config, err))
		return -1;
	if (!config->nr_gateways)
		return error_set_input(
			err,
			"'gateways' must list every gateway, this one too");
	return 0;
}

/* An error message must not quote @line, which may contain most of a key. */
[[nodiscard]] static int parse_key_line(struct link_keys *keys, char *line,
					struct error *err)
{
	const char *end;
	size_t len;

	line[strcspn(line, "#")] = '\0';
	line += strspn(line, WHITESPACE);
	if (!*line)
		return 0;
	if (keys->count == LINK_MAX_KEYS)
		return error_set_input(err, "more than %u keys", LINK_MAX_KEYS);
	if (sodium_hex2bin(keys->key[keys->count++], LINK_KEY_LEN, line,
			   strlen(line), nullptr, &len, &end) ||
	    len != LINK_KEY_LEN || end[strspn(end, WHITESPACE)])
		return error_set_input(
			err,
			"a key is 64 hexadecimal digits, as from 'openssl rand -hex 32'");
	return 0;
}

[[nodiscard]] static int parse_key_text(struct link_keys *keys, char *text,
					size_t len, struct error *err)
{
	if (len > MAX_KEY_FILE_BYTES || memchr(text, '\0', len))
		return error_set_input(
			err,
			"not a key file: it must be UTF-8 text of at most %u bytes",
			MAX_KEY_FILE_BYTES);
	if (!strncmp(text, UTF8_BOM, strlen(UTF8_BOM)))
		text += strlen(UTF8_BOM);
	for (u32 line = 1; text; line++) {
		if (parse_key_line(keys, strsep(&text, "\n"), err)) {
			err->line = line;
			return -1;
		}
	}
	if (!keys->count)
		return error_set_input(
			err,
			"no key; generate one with 'openssl rand -hex 32'");
	return 0;
}

int cluster_config_parse_keys(struct link_keys *keys, FILE *file,
			      struct error *err)
{
	char text[MAX_KEY_FILE_BYTES + 2] = "";
	size_t len;
	int ret;

	/* A stdio buffer would keep a copy of the key that is never zeroed. */
	if (setvbuf(file, nullptr, _IONBF, 0))
		return error_set_failed(err, "cannot disable buffering");
	len = fread(text, 1, sizeof(text) - 1, file);
	keys->count = 0;
	ret = ferror(file) ? error_set_errno(err, errno, "cannot read") :
			     parse_key_text(keys, text, len, err);
	sodium_memzero(text, sizeof(text));
	return ret;
}

/* Prefixes the message of @err with @path and the line number. Returns -1. */
static int add_error_context(struct error *err, const char *path)
{
	err->status = STATUS_INPUT;
	if (err->line)
		return error_prefix(err, "%s:%u", path, err->line);
	return error_prefix(err, "%s", path);
}

[[nodiscard]] static int check_key_permissions(const char *path,
					       struct error *err)
{
	struct stat info;

	if (stat(path, &info))
		return error_set_errno(err, errno,
				       "gateways need a shared key");
	if (!S_ISREG(info.st_mode))
		return error_set_input(err, "not a regular file");
	if (info.st_mode & 0007)
		return error_set_input(
			err,
			"every user has access to the key; generate a new key and 'chmod 600' the file");
	return 0;
}

/*
 * Reads the key file in the directory of @config_path. Under systemd, ringlbd
 * has no permission to open it, and reads the copy in $CREDENTIALS_DIRECTORY.
 */
[[nodiscard]] static int load_keys(struct link_keys *keys,
				   const char *config_path, struct error *err)
{
	const char *credential_dir = getenv("CREDENTIALS_DIRECTORY");
	const char *slash = strrchr(config_path, '/');
	char path[PATH_MAX], credential_path[PATH_MAX];
	FILE *file;
	int ret;

	snprintf(path, sizeof(path), "%.*s" KEY_FILE_NAME,
		 slash ? (int)(slash + 1 - config_path) : 0, config_path);
	if (check_key_permissions(path, err))
		return add_error_context(err, path);
	if (credential_dir)
		snprintf(credential_path, sizeof(credential_path),
			 "%s/" KEY_FILE_NAME, credential_dir);

	file = fopen(credential_dir ? credential_path : path, "re");
	ret = file ? cluster_config_parse_keys(keys, file, err) :
		     error_set_errno(err, errno, "cannot open");
	if (file)
		fclose(file);
	return ret ? add_error_context(err, credential_dir ? credential_path :
							     path) :
		     0;
}

static bool is_local_address(const struct in6_addr *ip,
			     const struct ifaddrs *interfaces)
{
	for (; interfaces; interfaces = interfaces->ifa_next) {
		struct ringlb_endpoint found;

		if (interfaces->ifa_addr &&
		    endpoint_from_sockaddr(&found, interfaces->ifa_addr) &&
		    IN6_ARE_ADDR_EQUAL(&found.addr, ip))
			return true;
	}
	return false;
}

/* Sets @config->self.address from the "self" keyword or the local addresses. */
[[nodiscard]] static int find_own_address(struct node_config *config,
					  struct error *err)
{
	struct ringlb_endpoint configured = config->self.address;
	bool is_configured = !IN6_IS_ADDR_UNSPECIFIED(&configured.addr);
	struct ifaddrs *interfaces;
	u32 found = 0;

	if (getifaddrs(&interfaces))
		return error_set_errno(err, errno,
				       "cannot list local addresses");
	configured.port = configured.port ?: htons(DEFAULT_PORT);
	for (u32 i = 0; i < config->nr_gateways; i++) {
		const struct ringlb_endpoint *gateway = &config->gateways[i];

		if (is_configured ?
			    !ringlb_endpoint_cmp(gateway, &configured) :
			    is_local_address(&gateway->addr, interfaces)) {
			config->self.address = *gateway;
			found++;
		}
	}
	freeifaddrs(interfaces);

	if (found == 1)
		return 0;
	if (is_configured)
		return error_set_input(
			err, "'self' is %s, which 'gateways' does not list",
			endpoint_format(&configured).s);
	return error_set_input(
		err,
		"%s of the gateways' addresses are on this machine; set 'self' to the local one",
		found ? "several" : "none");
}

int cluster_config_load(struct node_config *config, const char *path,
			struct error *err)
{
	FILE *file = fopen(path, "re");
	int ret;

	*config = (struct node_config){};
	ret = file ? cluster_config_parse(config, file, err) :
		     error_set_errno(err, errno, "cannot open");
	if (file)
		fclose(file);

	if (ret || find_own_address(config, err))
		add_error_context(err, path);
	else if (!load_keys(&config->self.keys, path, err))
		return 0;
	cluster_config_free(config);
	return -1;
}

void cluster_config_free(struct node_config *config)
{
	free(config->gateways);
	sodium_memzero(config, sizeof(*config));
}
