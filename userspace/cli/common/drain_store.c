// SPDX-License-Identifier: GPL-2.0
/*
 * Each drain is an empty file, named "PROTOCOL VIP:PORT[%VRF] BACKEND". Like the
 * module, that identifies a service by its address, so a rename keeps its drains.
 *
 * A file is created before the request to the module, and removed after it. So a
 * crash can keep a drain whose command did not finish, but never loses one.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/common/drain_store.h"
#include "lib/netlink/config_dump.h"
#include "lib/util/array.h"

struct record_name {
	char s[NAME_MAX + 1];
};

struct drain_record {
	struct record_name name;
	bool obsolete; /* removed if the request succeeds */
	/* For apply: the backend to drain, or null. */
	const struct service *service;
	const struct backend *backend;
};

static_assert(!offsetof(struct drain_record, name),
	      "compare_names() takes a record as its name");

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* For a null @backend, returns the prefix of the names of @service's records. */
static struct record_name format_name(const struct service *service,
				      const struct ringlb_endpoint *backend)
{
	struct ringlb_endpoint endpoint = {};
	struct record_name name;

	if (backend)
		endpoint = *backend;
	service_apply_default_port(service, &endpoint);
	snprintf(name.s, sizeof(name.s), "%s %s%s%s %s",
		 enum_format(&protocol_names, service->protocol).s,
		 vip_format(&service->vip).s, *service->vrf ? "%" : "",
		 service->vrf, backend ? endpoint_format(&endpoint).s : "");
	return name;
}

static struct drain_record *find_record(const struct drain_store *store,
					const struct service *service,
					const struct ringlb_endpoint *backend)
{
	if (!store->nr_records)
		return nullptr;
	return bsearch(format_name(service, backend).s, store->records,
		       store->nr_records, sizeof(*store->records),
		       compare_names);
}

static int read_records(struct drain_store *store, struct error *err)
{
	DIR *stream = opendir(store->directory.path);
	const struct dirent *entry;
	int ret = 0;

	while (stream && (errno = 0, entry = readdir(stream))) {
		struct drain_record *records;

		if (*entry->d_name == '.')
			continue;
		records = array_grow(store->records, store->nr_records,
				     sizeof(*records), err);
		if (!records)
			break;
		store->records = records;
		records += store->nr_records++;
		*records = (struct drain_record){};
		snprintf(records->name.s, sizeof(records->name.s), "%s",
			 entry->d_name);
	}
	if (!stream || errno)
		ret = error_set_errno(err, errno,
				      "cannot read the drains in %s",
				      store->directory.path);
	if (stream)
		closedir(stream);
	if (store->nr_records)
		qsort(store->records, store->nr_records,
		      sizeof(*store->records), compare_names);
	return ret;
}

/* Returns 0, or -1 with the cause in @err. Does not synchronize the directory. */
static int create_record(const struct drain_directory *directory,
			 const char *name, struct error *err)
{
	int fd, ret = 0;

	if (directory->fd < 0) {
		*err = directory->unavailable;
		return -1;
	}
	fd = openat(directory->fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || fsync(fd))
		ret = error_set_errno(err, errno, "%s", directory->path);
	if (fd >= 0)
		close(fd);
	return ret;
}

static int sync_directory(const struct drain_directory *directory,
			  struct error *err)
{
	if (drain_directory_sync(directory))
		return error_set_errno(err, errno, "%s", directory->path);
	return 0;
}

static void print_warning(const struct error *warning)
{
	if (*warning->message)
		cli_print_warning("%s", warning->message);
}

/* A full or read-only disk must not prevent a drain. */
static void store_drain(struct drain_store *store, const char *name)
{
	snprintf(store->created, sizeof(store->created), "%s", name);
	if (create_record(&store->directory, name, &store->warning) ||
	    sync_directory(&store->directory, &store->warning))
		error_add_prefix(&store->warning,
				 "the drain will not survive a reboot");
}

static void prepare_operation(struct drain_store *store,
			      enum drain_operation operation,
			      const struct service *service,
			      const struct ringlb_endpoint *backend)
{
	const struct record_name name = format_name(service, backend);
	struct drain_record *record = find_record(store, service, backend);

	if (!backend) {
		for (size_t i = 0; i < store->nr_records; i++)
			store->records[i].obsolete =
				!strncmp(store->records[i].name.s, name.s,
					 strlen(name.s));
	} else if (operation == DRAIN_START) {
		if (!record)
			store_drain(store, name.s);
	} else if (operation == DRAIN_RESTORE) {
		store->drained = record;
	} else if (record) {
		record->obsolete = true;
	}
}

/* Fails before the request, so that the module and the disk do not diverge. */
static int check_removable(const struct drain_store *store, struct error *err)
{
	for (size_t i = 0; i < store->nr_records; i++) {
		if (!store->records[i].obsolete)
			continue;
		if (!faccessat(store->directory.fd, ".", W_OK, AT_EACCESS))
			break;
		return error_set_errno(err, errno,
				       "cannot remove the drain '%s' from %s",
				       store->records[i].name.s,
				       store->directory.path);
	}
	return 0;
}

static int open_store(struct drain_store *store, struct cli *cli)
{
	*store = (struct drain_store){ .cli = cli };
	if (drain_directory_open(&store->directory, &cli->err))
		return -1;
	return store->directory.fd < 0 ? 0 : read_records(store, &cli->err);
}

int drain_store_begin(struct drain_store *store, struct cli *cli,
		      enum drain_operation operation, const char *service_name,
		      const struct ringlb_endpoint *backend)
{
	struct config current;

	if (operation == DRAIN_UNCHANGED) {
		*store = (struct drain_store){ .cli = cli, .directory.fd = -1 };
		return 0;
	}
	if (open_store(store, cli))
		return drain_store_end(store, -1);
	if (operation == DRAIN_END &&
	    store->directory.unavailable.code == EACCES) {
		store->warning = store->directory.unavailable;
		error_add_prefix(&store->warning,
				 "a stored drain would return after a reboot");
	}
	if (!store->nr_records && operation != DRAIN_START)
		return 0;

	if (config_dump_read_once(cli->client, service_name, &current,
				  &cli->err))
		return drain_store_end(store, -1);
	/* Without the service, the request fails with the usual error. */
	if (current.nr_services)
		prepare_operation(store, operation, current.services, backend);
	config_free(&current);
	return check_removable(store, &cli->err) ? drain_store_end(store, -1) :
						   0;
}

/* Another program can end a drain through netlink, which leaves its record. */
static void mark_ended_drains(struct drain_store *store,
			      const struct service *service)
{
	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct backend *backend = &service->backends[i];
		struct drain_record *record =
			find_record(store, service, &backend->endpoint);

		if (record)
			record->obsolete = !backend->drain;
	}
}

static void match_backends(struct drain_store *store,
			   const struct service *service)
{
	for (u32 i = 0; i < service->nr_backends; i++) {
		const struct backend *backend = &service->backends[i];
		struct drain_record *record =
			find_record(store, service, &backend->endpoint);

		if (record && !record->obsolete) {
			record->service = service;
			record->backend = backend;
		}
	}
}

static int stage_drains(struct client *client, void *arg, struct error *err)
{
	const struct drain_store *store = arg;

	for (size_t i = 0; i < store->nr_records; i++) {
		const struct drain_record *record = &store->records[i];

		if (record->obsolete)
			continue;
		nla_put_u8(message_build_backend(client, RINGLB_CMD_BACKEND_SET,
						 record->service->name,
						 record->backend, 0),
			   RINGLB_A_DRAIN, true);
		if (client_stage(client, err))
			return -1;
	}
	return 0;
}

int drain_store_begin_apply(struct drain_store *store, struct cli *cli,
			    const struct config *config)
{
	struct config current;

	if (open_store(store, cli))
		return drain_store_end(store, -1);
	if (!store->nr_records)
		return 0;
	if (config_dump_read_once(cli->client, nullptr, &current, &cli->err))
		return drain_store_end(store, -1);
	for (u32 i = 0; i < current.nr_services; i++)
		mark_ended_drains(store, &current.services[i]);
	config_free(&current);

	for (u32 i = 0; i < config->nr_services; i++)
		match_backends(store, &config->services[i]);
	for (size_t i = 0; i < store->nr_records; i++)
		store->records[i].obsolete = !store->records[i].backend;
	client_set_commit_hook(cli->client, stage_drains, store);
	return check_removable(store, &cli->err) ? drain_store_end(store, -1) :
						   0;
}

static int remove_obsolete_records(const struct drain_store *store,
				   struct error *err)
{
	bool removed = false;

	for (size_t i = 0; i < store->nr_records; i++) {
		const char *name = store->records[i].name.s;

		if (!store->records[i].obsolete)
			continue;
		if (unlinkat(store->directory.fd, name, 0) && errno != ENOENT)
			return error_set_errno(err, errno, "%s/%s",
					       store->directory.path, name);
		removed = true;
	}
	return removed ? sync_directory(&store->directory, err) : 0;
}

int drain_store_end(struct drain_store *store, int result)
{
	struct error *err = &store->cli->err;

	client_set_commit_hook(store->cli->client, nullptr, nullptr);
	if (!result) {
		print_warning(&store->warning);
		if (remove_obsolete_records(store, err))
			result = error_prefix(
				err,
				"the change was made, but a stored drain was not removed");
	} else if (*store->created && store->directory.fd >= 0 &&
		   !unlinkat(store->directory.fd, store->created, 0)) {
		fsync(store->directory.fd);
	}
	drain_directory_close(&store->directory);
	free(store->records);
	return result;
}

void drain_store_import(const struct config *config)
{
	struct drain_directory directory = { .fd = -1 };
	struct error warning = {};
	int ret = 0;

	for (u32 i = 0; !ret && i < config->nr_services; i++) {
		const struct service *service = &config->services[i];

		for (u32 j = 0; !ret && j < service->nr_backends; j++) {
			const struct backend *backend = &service->backends[j];

			if (!backend->drain)
				continue;
			if (directory.fd < 0)
				ret = drain_directory_open(&directory,
							   &warning);
			ret = ret   ?:
				      create_record(
					      &directory,
					      format_name(service,
							  &backend->endpoint)
						      .s,
					      &warning);
		}
	}
	if (ret || (directory.fd >= 0 && sync_directory(&directory, &warning)))
		error_add_prefix(&warning, "drains will not survive a reboot");
	print_warning(&warning);
	drain_directory_close(&directory);
}
