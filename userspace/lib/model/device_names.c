// SPDX-License-Identifier: GPL-2.0
/* Validates and stores network device names. */
#include "lib/model/device_names.h"

#include <stdio.h>

#include "lib/util/array.h"

/* The kernel's rules for a name, restricted to printable ASCII. */
static bool is_valid_name(const char *name)
{
	for (const u8 *cursor = (const u8 *)name; *cursor; cursor++)
		if (*cursor <= ' ' || *cursor > '~' || strchr("/:", *cursor))
			return false;
	return *name && strlen(name) < IF_NAMESIZE;
}

int device_names_add(struct device_names *set, const char *name, u32 line,
		     struct error *err)
{
	struct device_name *names;

	if (!is_valid_name(name))
		return error_set_input(
			err,
			"'%.64s' is not a device name: expected 1 to %d ASCII characters, with no space, '/' or ':'",
			name, IF_NAMESIZE - 1);
	if (device_names_contain(set, name))
		return error_set_input(err, "device '%s' is listed twice",
				       name);
	if (set->count == MAX_DEVICE_NAMES)
		return error_set_input(err, "a list is limited to %u devices",
				       MAX_DEVICE_NAMES);
	names = array_grow(set->names, set->count, sizeof(*names), err);
	if (!names)
		return -1;
	set->names = names;
	snprintf(names[set->count].text, IF_NAMESIZE, "%s", name);
	names[set->count++].line = line;
	return 0;
}

bool device_names_contain(const struct device_names *set, const char *name)
{
	for (u32 i = 0; i < set->count; i++)
		if (!strcmp(set->names[i].text, name))
			return true;
	return false;
}

void device_names_free(struct device_names *set)
{
	free(set->names);
	*set = (struct device_names){};
}
