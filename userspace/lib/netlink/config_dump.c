// SPDX-License-Identifier: GPL-2.0
/*
 * A dump is not atomic, and under constant changes no repetition of a large one
 * would be. So the second attempt subscribes to the module's events first, and
 * replays them on its result.
 */
#include <errno.h>

#include "lib/netlink/change_log.h"
#include "lib/netlink/config_dump.h"
#include "lib/util/array.h"

/* The second attempt fails only if events are lost, or the namespace has none. */
constexpr int MAX_ATTEMPTS = 100;

struct dump {
	const char *name; /* null for every service */
	struct config *config;
	struct client *event_client; /* null in the first attempt */
	struct change_log log;
	bool events_lost;
	struct config replayed; /* the services that the replay produced */
};

/* An interrupted dump can exceed the limit of config_add_service(). */
static int append_service(struct config *config, const struct service *service,
			  struct error *err)
{
	struct service *services = array_grow(
		config->services, config->nr_services, sizeof(*services), err);

	if (!services)
		return -1;
	services[config->nr_services++] = *service;
	config->services = services;
	return 0;
}

static int add_dumped_object(const struct message *msg, void *arg,
			     struct error *err)
{
	struct config *config = arg;

	if (msg->cmd == RINGLB_CMD_SERVICE_NEW) {
		struct service service;

		service_from_message(&service, msg);
		return append_service(config, &service, err);
	}
	if (msg->cmd == RINGLB_CMD_BACKEND_NEW && config->nr_services) {
		struct service *service =
			&config->services[config->nr_services - 1];
		struct backend *backends = array_grow(service->backends,
						      service->nr_backends,
						      sizeof(*backends), err);

		if (!backends)
			return -1;
		backend_from_message(&backends[service->nr_backends++], msg);
		service->backends = backends;
	}
	return 0;
}

static int record_event(const struct message *msg, void *arg, struct error *err)
{
	struct dump *dump = arg;

	if (dump->name && msg->cmd != RINGLB_CMD_COMMIT &&
	    strcmp(dump->name, message_get_name(msg)) != 0)
		return 0;
	return change_log_add_event(msg, &dump->log, err);
}

/* A failure only sets @dump->events_lost, so that the dump is read to its end. */
static void read_events(struct dump *dump)
{
	struct error ignored;

	if (dump->event_client && !dump->events_lost &&
	    client_drain_events(dump->event_client, record_event, dump,
				&ignored))
		dump->events_lost = true;
}

/* Reads events after each datagram, so that their socket does not overrun. */
static int run_dump(struct client *client, struct dump *dump, struct error *err)
{
	int ret;

	message_build_named(client, RINGLB_CMD_SERVICE_GET, dump->name);
	if (client_dump_begin(client, err))
		return -1;
	do {
		ret = client_dump_step(client, add_dumped_object, dump->config,
				       err);
		read_events(dump);
	} while (ret > 0);
	if (!ret)
		return 0;
	config_free(dump->config);
	return dump->name && err->code == ENOENT ? 0 : -1;
}

int config_dump_read_once(struct client *client, const char *name,
			  struct config *config, struct error *err)
{
	*config = (struct config){};
	return run_dump(client,
			&(struct dump){ .name = name, .config = config }, err);
}

static const struct service *find_dumped_service(const char *name, void *arg)
{
	const struct dump *dump = arg;

	return config_find_service(dump->config, name);
}

/*
 * Leaves @dump->config sorted for find_dumped_service(). A generation of 0 marks
 * a service there as superseded.
 */
static int replace_dumped_service(const char *name, struct service *service,
				  void *arg, struct error *err)
{
	struct dump *dump = arg;
	struct service *old = config_find_service(dump->config, name);

	if (old) {
		service_free(old);
		old->generation = 0;
	}
	if (!service || !append_service(&dump->replayed, service, err))
		return 0;
	service_free(service);
	return -1;
}

static int replay_events(struct dump *dump, struct error *err)
{
	const struct change_log_target target = { find_dumped_service,
						  replace_dumped_service,
						  dump };
	struct config *config = dump->config;

	if (change_log_replay(&dump->log, &target, err))
		return -1;
	for (u32 i = 0; i < config->nr_services; i++) {
		struct service *service = &config->services[i];

		if (!service->generation)
			continue;
		service->generation = dump->log.generation;
		if (append_service(&dump->replayed, service, err))
			return -1;
		*service = (struct service){};
	}
	config_free(config);
	*config = dump->replayed;
	dump->replayed = (struct config){};
	config_sort_by_name(config);
	return 0;
}

struct version {
	u32 generation, max_flows;
};

static int parse_version(const struct message *msg, void *arg, struct error *)
{
	*(struct version *)arg = (struct version){
		attr_get_number(msg->attrs[RINGLB_A_GENERATION]),
		attr_get_number(msg->attrs[RINGLB_A_MAX_FLOWS]),
	};
	return 0;
}

static int get_version(struct client *client, struct version *version,
		       struct error *err)
{
	client_start_request(client, RINGLB_CMD_GET);
	return client_call(client, parse_version, version, err);
}

/* Returns 0, -1 on error, or 1 if the result is not of one generation. */
static int attempt_dump(struct client *client, struct dump *dump,
			struct error *err)
{
	struct version before = {}, after = {};

	if (get_version(client, &before, err) || run_dump(client, dump, err) ||
	    get_version(client, &after, err))
		return -1;
	if (before.generation != after.generation) {
		read_events(dump);
		if (dump->events_lost || !dump->log.generation)
			return 1;
		if (replay_events(dump, err))
			return -1;
		after = (struct version){ dump->log.generation,
					  dump->log.max_flows };
	}
	dump->config->generation = after.generation;
	if (after.max_flows != RINGLB_DEFAULT_MAX_FLOWS)
		dump->config->max_flows = after.max_flows;
	return 0;
}

static int subscribe_to_events(struct dump *dump, struct error *err)
{
	dump->event_client = client_open(err);
	if (!dump->event_client)
		return -1;
	return client_subscribe(dump->event_client, RINGLB_MCGRP_CONFIG, err);
}

int config_dump_read_consistent(struct client *client, const char *name,
				struct config *config, struct error *err)
{
	*config = (struct config){};
	for (int i = 0; i < MAX_ATTEMPTS; i++) {
		struct dump dump = { .name = name, .config = config };
		int ret = i ? subscribe_to_events(&dump, err) : 0;

		ret = ret ?: attempt_dump(client, &dump, err);
		client_close(dump.event_client);
		change_log_free(&dump.log);
		config_free(&dump.replayed);
		if (ret)
			config_free(config);
		if (ret <= 0)
			return ret;
	}
	return error_set_failed(
		err,
		"the configuration changed during each of %d dumps, and its events were lost: try again",
		MAX_ATTEMPTS);
}
