/* SPDX-License-Identifier: GPL-2.0 */
/* Inspects, loads and unloads kernel modules through libkmod. */
#ifndef _RINGLB_CLI_SYSTEM_KERNEL_MODULE_H
#define _RINGLB_CLI_SYSTEM_KERNEL_MODULE_H

#include <limits.h>

#include "lib/util/error.h"

/* The file that modprobe would load. A field that is missing is empty. */
struct kernel_module_file {
	char path[PATH_MAX];
	char release[128]; /* of the kernel that the file was built for */
	char dependencies[1024]; /* module names, separated by commas */
	char signer[256];
};

/* Sets @is_present if module @name is loaded or is built into the kernel. */
[[nodiscard]] int kernel_module_get_presence(const char *name, bool *is_present,
					     struct error *err);
[[nodiscard]] int kernel_module_get_file(const char *name,
					 struct kernel_module_file *file,
					 struct error *err);
/*
 * While module @name is loaded, loads the dependencies of its installed file,
 * and has the kernel verify that file's signature and version.
 */
[[nodiscard]] int kernel_module_prepare_reload(const char *name,
					       struct error *err);
/* Applies modprobe.d(5). Succeeds if the module is already loaded. */
[[nodiscard]] int kernel_module_load(const char *name, struct error *err);
[[nodiscard]] int kernel_module_unload(const char *name, struct error *err);

#endif /* _RINGLB_CLI_SYSTEM_KERNEL_MODULE_H */
