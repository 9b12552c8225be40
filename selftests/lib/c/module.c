// SPDX-License-Identifier: GPL-2.0
/* Manages ringlb.ko and its parameters, which are global to the guest. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "module.h"
#include "selection.h"
#include "system.h"
#include "wait.h"

#define PARAMETER_PATH "/sys/module/ringlb/parameters/%s"

static struct parameter {
	const char *name;
	char saved_value[16];
} parameters[] = {
	{ "answer_burst" },
	{ "force_slow_path" },
	{},
};

void module_load(void)
{
	load_kernel_module("ringlb");
	module_set_parameter("force_slow_path", is_slow_path_run() ? "1" : "0");
}

void module_unload(void)
{
	if (!wait_until(!syscall(SYS_delete_module, "ringlb", O_NONBLOCK) ||
			errno == ENOENT))
		err(1, "cannot unload ringlb");
}

void module_set_parameter(const char *name, const char *value)
{
	char path[128];

	snprintf(path, sizeof(path), PARAMETER_PATH, name);
	write_kernel_file(path, value);
}

void module_restore_parameter(const char *name)
{
	for (const struct parameter *entry = parameters; entry->name; entry++) {
		if (!strcmp(entry->name, name)) {
			module_set_parameter(name, entry->saved_value);
			return;
		}
	}
	errx(1, "parameter %s is not in parameters[]", name);
}

static void restore_parameters(void)
{
	load_kernel_module("ringlb");
	for (const struct parameter *entry = parameters; entry->name; entry++)
		module_set_parameter(entry->name, entry->saved_value);
}

void module_save_parameters(void)
{
	load_kernel_module("ringlb");
	for (struct parameter *entry = parameters; entry->name; entry++) {
		char path[128];
		FILE *file;

		snprintf(path, sizeof(path), PARAMETER_PATH, entry->name);
		file = fopen(path, "r");
		if (!file || !fgets(entry->saved_value,
				    sizeof(entry->saved_value), file))
			err(1, "cannot read %s", path);
		fclose(file);
	}
	atexit(restore_parameters);
}
