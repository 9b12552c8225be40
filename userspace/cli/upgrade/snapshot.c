// SPDX-License-Identifier: GPL-2.0
/*
 * A snapshot is three files, which later versions must still read:
 *
 *   COOKIE.yaml    the configuration, as `ringlb save` prints it
 *   COOKIE.state   a line "DRAIN HEALTH REASON" for each backend, in order;
 *                  then a line "failed-over NAME" for each such service
 *   COOKIE.flows   the flows, as `ringlb flow save` writes them
 *
 * COOKIE.flows is created last, by rename(), and marks the snapshot as complete.
 *
 * COOKIE.xdp has a line for each device to attach XDP to. It is not part of
 * COOKIE.yaml, so that a version without XDP can still restore the services.
 */
#include "cli/upgrade/snapshot.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/common/output_file.h"
#include "lib/format/config_file.h"

/* Offsets in a line of COOKIE.state. DRAIN and HEALTH are one digit each. */
enum state_offset : size_t {
	DRAIN_OFFSET = 0,
	HEALTH_OFFSET = 2,
	REASON_OFFSET = 4,
};

#define FAILED_OVER_PREFIX "failed-over "

typedef int config_reader_fn(struct config *config, FILE *file,
			     struct error *err);

static struct text get_path(u64 cookie, const char *suffix)
{
	struct text path;

	snprintf(path.s, sizeof(path.s), SNAPSHOT_DIRECTORY "/%" PRIu64 ".%s",
		 cookie, suffix);
	return path;
}

static int write_config(FILE *file, void *config, struct error *err)
{
	return config_write(config, file, err);
}

static int write_state(FILE *file, void *arg, struct error *)
{
	const struct config *config = arg;

	for (u32 i = 0; i < config->nr_services; i++) {
		const struct service *service = &config->services[i];

		for (u32 j = 0; j < service->nr_backends; j++)
			fprintf(file, "%d %u %s\n", service->backends[j].drain,
				service->backends[j].health,
				service->backends[j].reason);
	}
	for (u32 i = 0; i < config->nr_services; i++)
		if (config->services[i].failed_over)
			fprintf(file, FAILED_OVER_PREFIX "%s\n",
				config->services[i].name);
	return 0;
}

static int read_backend_state(struct backend *backend, FILE *file,
			      struct error *err)
{
	char line[REASON_OFFSET + RINGLB_REASON_SIZE + 1];
	const char *reason = line + REASON_OFFSET;

	if (!fgets(line, sizeof(line), file) || strlen(line) <= REASON_OFFSET)
		return error_set_failed(err,
					"the file is truncated at backend %s",
					endpoint_format(&backend->endpoint).s);
	backend->drain = line[DRAIN_OFFSET] == '1';
	backend->health = line[HEALTH_OFFSET] - '0';
	snprintf(backend->reason, sizeof(backend->reason), "%.*s",
		 (int)strcspn(reason, "\n"), reason);
	return 0;
}

/* Reads to the end of @file. Skips the lines that a later version may add. */
static int read_service_states(struct config *config, FILE *file,
			       struct error *err)
{
	char line[sizeof(FAILED_OVER_PREFIX) + RINGLB_NAME_SIZE];
	char *name = line + strlen(FAILED_OVER_PREFIX);

	while (fgets(line, sizeof(line), file)) {
		struct service *service;

		if (strncmp(line, FAILED_OVER_PREFIX, name - line) != 0)
			continue;
		name[strcspn(name, "\n")] = '\0';
		service = config_find_service(config, name);
		if (!service)
			return error_set_failed(
				err, "the snapshot has no service '%s'", name);
		service->failed_over = true;
	}
	return 0;
}

static int read_state(struct config *config, FILE *file, struct error *err)
{
	for (u32 i = 0; i < config->nr_services; i++) {
		const struct service *service = &config->services[i];

		for (u32 j = 0; j < service->nr_backends; j++)
			if (read_backend_state(&service->backends[j], file,
					       err))
				return -1;
	}
	return read_service_states(config, file, err);
}

static int read_file(struct cli *cli, struct text path,
		     config_reader_fn *reader, struct config *config)
{
	FILE *file = fopen(path.s, "re");
	int ret;

	if (!file)
		return error_set_errno(&cli->err, errno, "%s", path.s);
	ret = reader(config, file, &cli->err);
	fclose(file);
	return ret ? cli_add_file_context(cli, path.s) : 0;
}

int snapshot_save_config(struct cli *cli, u64 cookie, struct config *config)
{
	if (output_file_write(get_path(cookie, "yaml").s, FILE_MODE_PRIVATE,
			      write_config, config, &cli->err))
		return -1;
	return output_file_write(get_path(cookie, "state").s, FILE_MODE_PRIVATE,
				 write_state, config, &cli->err);
}

int snapshot_load_config(struct cli *cli, u64 cookie, struct config *config)
{
	*config = (struct config){};
	if (read_file(cli, get_path(cookie, "yaml"), config_read, config) ||
	    read_file(cli, get_path(cookie, "state"), read_state, config)) {
		config_free(config);
		return -1;
	}
	return 0;
}

int snapshot_save_flows(struct cli *cli, u64 cookie)
{
	u64 flow_count;

	return flows_save(cli, get_path(cookie, "flows").s, &flow_count);
}

int snapshot_restore_flows(struct cli *cli, u64 cookie,
			   struct restore_stats *restored)
{
	return flows_restore(cli, get_path(cookie, "flows").s, restored);
}

long snapshot_get_age(u64 cookie)
{
	struct stat status;

	if (stat(get_path(cookie, "flows").s, &status))
		return -1;
	return labs(time(nullptr) - status.st_mtime);
}

void snapshot_remove(u64 cookie)
{
	unlink(get_path(cookie, "flows").s);
	unlink(get_path(cookie, "state").s);
	unlink(get_path(cookie, "yaml").s);
}

int snapshot_load_xdp(struct cli *cli, u64 cookie, struct device_names *names)
{
	const struct text path = get_path(cookie, "xdp");
	FILE *file = fopen(path.s, "re");
	char line[IF_NAMESIZE + 1];
	int ret = 0;

	*names = (struct device_names){};
	if (!file && errno == ENOENT)
		return 0;
	if (!file)
		return error_set_errno(&cli->err, errno, "%s", path.s);
	while (!ret && fgets(line, sizeof(line), file)) {
		*strchrnul(line, '\n') = '\0';
		ret = device_names_add(names, line, 0, &cli->err);
	}
	fclose(file);
	return ret ? cli_add_file_context(cli, path.s) : 0;
}

static int write_device_names(FILE *file, void *arg, struct error *)
{
	const struct device_names *names = arg;

	for (u32 i = 0; i < names->count; i++)
		fprintf(file, "%s\n", names->names[i].text);
	return 0;
}

int snapshot_save_xdp(struct cli *cli, u64 cookie, struct device_names *names)
{
	return output_file_write(get_path(cookie, "xdp").s, FILE_MODE_PRIVATE,
				 write_device_names, names, &cli->err);
}

bool snapshot_has_xdp(void)
{
	glob_t paths = {};
	const bool exists = !glob(SNAPSHOT_DIRECTORY "/*.xdp", GLOB_NOSORT,
				  nullptr, &paths);

	globfree(&paths);
	return exists;
}

void snapshot_remove_xdp(u64 cookie)
{
	unlink(get_path(cookie, "xdp").s);
}
