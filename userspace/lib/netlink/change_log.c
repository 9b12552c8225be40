// SPDX-License-Identifier: GPL-2.0
/*
 * A replay sorts the changes by service and backend, and merges them with each
 * service's sorted backends. So a burst of events costs one copy of a service.
 */
#include "lib/netlink/change_log.h"
#include "lib/util/array.h"

struct change {
	char name[RINGLB_NAME_SIZE];
	enum ringlb_cmd cmd;
	u32 sequence; /* 1-based order of arrival */
	struct service *service; /* null for a change of a backend */
	struct backend backend;
};

int change_log_add_event(const struct message *msg, void *arg,
			 struct error *err)
{
	struct change change = { .cmd = msg->cmd };
	struct change_log *log = arg;
	struct change *changes;

	switch (msg->cmd) {
	case RINGLB_CMD_COMMIT:
		log->committed_count = log->count;
		log->generation =
			attr_get_number(msg->attrs[RINGLB_A_GENERATION]);
		log->max_flows =
			attr_get_number(msg->attrs[RINGLB_A_MAX_FLOWS]);
		return 0;
	case RINGLB_CMD_SERVICE_NEW:
	case RINGLB_CMD_SERVICE_SET:
	case RINGLB_CMD_SERVICE_DEL:
		change.service = malloc(sizeof(*change.service));
		if (!change.service)
			return error_set_no_memory(err);
		service_from_message(change.service, msg);
		break;
	case RINGLB_CMD_BACKEND_NEW:
	case RINGLB_CMD_BACKEND_SET:
	case RINGLB_CMD_BACKEND_DEL:
		backend_from_message(&change.backend, msg);
		break;
	default:
		return 0;
	}
	attr_get_string(msg->attrs[RINGLB_A_NAME], change.name,
			sizeof(change.name));
	changes = array_grow(log->changes, log->count, sizeof(*changes), err);
	if (!changes) {
		free(change.service);
		return -1;
	}
	change.sequence = log->count + 1;
	changes[log->count++] = change;
	log->changes = changes;
	return 0;
}

static int compare_endpoints(const struct backend *a, const struct backend *b)
{
	return ringlb_endpoint_cmp(&a->endpoint, &b->endpoint);
}

/* Within a name, the service's own changes precede those of its backends. */
static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	order = order ?: !a->service - !b->service;
	order = order ?: compare_endpoints(&a->backend, &b->backend);
	return order ?: a->sequence < b->sequence ? -1 : 1;
}

/* Events have no counters. */
static void copy_counters(struct backend *to, const struct backend *from)
{
	to->flows = from->flows;
	to->admitted = from->admitted;
	to->packets = from->packets;
	to->bytes = from->bytes;
	to->reply_packets = from->reply_packets;
	to->reply_bytes = from->reply_bytes;
}

/*
 * Gives @new the backends of @old, with the changes from @change to @end.
 * @created is the sequence of the service's last SERVICE_NEW, or 0: that event
 * supersedes every earlier backend.
 *
 * The count can exceed the module's limit only if @old is from an interrupted
 * dump, so service_add_backend() is not used.
 */
static int merge_backends(struct service *new, const struct service *old,
			  const struct change *change, const struct change *end,
			  u32 created, struct error *err)
{
	u32 old_count = old ? old->nr_backends : 0, index = 0;

	while (index < old_count || change < end) {
		struct backend backend, *backends;
		int order = change == end ? -1 : 1;
		bool present = !created;

		if (index < old_count && change < end)
			order = compare_endpoints(&old->backends[index],
						  &change->backend);
		if (order < 0) {
			backend = old->backends[index++];
		} else {
			while (change + 1 < end &&
			       !compare_endpoints(&change->backend,
						  &change[1].backend))
				change++;
			backend = change->backend;
			present = change->cmd != RINGLB_CMD_BACKEND_DEL &&
				  change->sequence > created;
			change++;
			if (!order)
				copy_counters(&backend,
					      &old->backends[index++]);
		}
		if (!present)
			continue;
		backends = array_grow(new->backends, new->nr_backends,
				      sizeof(backend), err);
		if (!backends)
			return -1;
		backends[new->nr_backends++] = backend;
		new->backends = backends;
	}
	return 0;
}

/* The changes from @change to @end are sorted, and have the same name. */
static int replay_service(const struct change *change, const struct change *end,
			  u32 generation,
			  const struct change_log_target *target,
			  struct error *err)
{
	const char *name = change->name;
	const struct service *old = target->find_service(name, target->arg);
	const struct service *latest = old;
	struct service new;
	u32 created = 0;

	for (; change < end && change->service; change++) {
		latest = change->cmd == RINGLB_CMD_SERVICE_DEL ?
				 nullptr :
				 change->service;
		if (change->cmd == RINGLB_CMD_SERVICE_NEW)
			created = change->sequence;
	}
	if (!latest)
		return target->replace_service(name, nullptr, target->arg, err);

	new = *latest;
	new.generation = generation;
	new.backends = nullptr;
	new.nr_backends = 0;
	if (!merge_backends(&new, old, change, end, created, err))
		return target->replace_service(name, &new, target->arg, err);
	service_free(&new);
	return -1;
}

static void remove_committed_changes(struct change_log *log)
{
	for (u32 i = 0; i < log->committed_count; i++)
		free(log->changes[i].service);
	log->count -= log->committed_count;
	for (u32 i = 0; i < log->count; i++) {
		log->changes[i] = log->changes[log->committed_count + i];
		log->changes[i].sequence = i + 1;
	}
	log->committed_count = 0;
	if (!log->count) {
		free(log->changes);
		log->changes = nullptr;
	}
}

int change_log_replay(struct change_log *log,
		      const struct change_log_target *target, struct error *err)
{
	struct change *changes = log->changes;
	u32 count = log->committed_count;

	if (!count)
		return 0;
	qsort(changes, count, sizeof(*changes), compare_changes);
	for (u32 start = 0, end = 0; start < count; start = end) {
		while (end < count &&
		       !strcmp(changes[start].name, changes[end].name))
			end++;
		if (replay_service(changes + start, changes + end,
				   log->generation, target, err))
			return -1;
	}
	remove_committed_changes(log);
	return 0;
}

void change_log_free(struct change_log *log)
{
	log->committed_count = log->count;
	remove_committed_changes(log);
	*log = (struct change_log){};
}
