// SPDX-License-Identifier: GPL-2.0
/* Inspects, loads and unloads kernel modules through libkmod. */
#include "cli/system/kernel_module.h"

#include <errno.h>
#include <libkmod.h>
#include <stdio.h>
#include <syslog.h>

#include "lib/util/shared_library.h"

/* clang-format off */
#define LIBKMOD_FUNCTIONS(X)			\
	X(kmod_list_next)			\
	X(kmod_module_get_info)			\
	X(kmod_module_get_initstate)		\
	X(kmod_module_get_install_commands)	\
	X(kmod_module_get_name)			\
	X(kmod_module_get_path)			\
	X(kmod_module_info_free_list)		\
	X(kmod_module_info_get_key)		\
	X(kmod_module_info_get_value)		\
	X(kmod_module_insert_module)		\
	X(kmod_module_new_from_name)		\
	X(kmod_module_probe_insert_module)	\
	X(kmod_module_remove_module)		\
	X(kmod_module_unref)			\
	X(kmod_new)				\
	X(kmod_set_log_priority)		\
	X(kmod_unref)
/* clang-format on */

LIBKMOD_FUNCTIONS(SHARED_FUNCTION_POINTER)

static const struct shared_function libkmod_functions[] = {
	LIBKMOD_FUNCTIONS(SHARED_FUNCTION_ENTRY) /* one for each pointer */
};

typedef int module_fn(struct kmod_module *module, void *result,
		      struct error *err);

/* Calls @fn with module @name, which need be neither installed nor loaded. */
static int call_with_module(const char *name, module_fn *fn, void *result,
			    struct error *err)
{
	struct kmod_module *module;
	struct kmod_ctx *context;
	int ret;

	if (shared_library_load("libkmod.so.2", libkmod_functions,
				ARRAY_SIZE(libkmod_functions), err))
		return -1;
	context = dl_kmod_new(nullptr, nullptr);
	if (!context)
		return error_set_failed(err, "cannot initialize libkmod");
	/* libkmod would print each error that it also returns. */
	dl_kmod_set_log_priority(context, LOG_CRIT);

	ret = dl_kmod_module_new_from_name(context, name, &module);
	if (ret) {
		ret = error_set_errno(err, -ret, "cannot look up module %s",
				      name);
	} else {
		ret = fn(module, result, err);
		dl_kmod_module_unref(module);
	}
	dl_kmod_unref(context);
	return ret;
}

static int get_presence(struct kmod_module *module, void *is_present,
			struct error *)
{
	*(bool *)is_present = dl_kmod_module_get_initstate(module) >= 0;
	return 0;
}

int kernel_module_get_presence(const char *name, bool *is_present,
			       struct error *err)
{
	return call_with_module(name, get_presence, is_present, err);
}

static int get_file(struct kmod_module *module, void *result, struct error *)
{
	const char *path = dl_kmod_module_get_path(module);
	struct kernel_module_file *file = result;
	struct kmod_list *fields = nullptr;

	*file = (struct kernel_module_file){};
	if (!path || dl_kmod_module_get_info(module, &fields) < 0)
		return 0;
	snprintf(file->path, sizeof(file->path), "%s", path);
	for (const struct kmod_list *field = fields; field;
	     field = dl_kmod_list_next(fields, field)) {
		const char *key = dl_kmod_module_info_get_key(field);
		const char *value = dl_kmod_module_info_get_value(field);

		if (!strcmp(key, "vermagic"))
			snprintf(file->release, sizeof(file->release), "%.*s",
				 (int)strcspn(value, " "), value);
		else if (!strcmp(key, "depends"))
			snprintf(file->dependencies, sizeof(file->dependencies),
				 "%s", value);
		else if (!strcmp(key, "signer"))
			snprintf(file->signer, sizeof(file->signer), "%s",
				 value);
	}
	dl_kmod_module_info_free_list(fields);
	return 0;
}

int kernel_module_get_file(const char *name, struct kernel_module_file *file,
			   struct error *err)
{
	return call_with_module(name, get_file, file, err);
}

static int set_not_installed_error(struct kmod_module *module,
				   struct error *err)
{
	return error_set_failed(
		err, "module %s is not installed for the running kernel",
		dl_kmod_module_get_name(module));
}

static int load_module(struct kmod_module *module, void *, struct error *err)
{
	const char *command = dl_kmod_module_get_install_commands(module);
	const char *path = dl_kmod_module_get_path(module);
	int ret = dl_kmod_module_probe_insert_module(module, 0, nullptr,
						     nullptr, nullptr, nullptr);

	if (!ret)
		return 0;
	/* @ret is then the command's exit status, and not an errno. */
	if (command)
		return error_set_failed(
			err, "the install command of module %s failed: %s",
			dl_kmod_module_get_name(module), command);
	if (!path)
		return set_not_installed_error(module, err);
	return error_set_failed(
		err, "cannot load %s: %s", path,
		ret == -ENOENT ? "a file or a symbol is missing (see dmesg)" :
				 strerror(-ret));
}

int kernel_module_load(const char *name, struct error *err)
{
	return call_with_module(name, load_module, nullptr, err);
}

/*
 * Uses the names in the file itself. libkmod's list of dependencies is empty,
 * with no error, if the file of one of them is missing.
 */
static int load_dependencies(struct kmod_module *module, struct error *err)
{
	struct kernel_module_file file;
	char *rest = file.dependencies;
	const char *name;

	get_file(module, &file, err);
	while ((name = strtok_r(rest, ",", &rest)))
		if (kernel_module_load(name, err))
			return -1;
	return 0;
}

/*
 * The kernel checks a module's signature and version before it compares the
 * name with those of the loaded modules, so EEXIST means that both checks
 * passed. Symbols and parameters are checked later, and cannot be tested here.
 */
static int prepare_reload(struct kmod_module *module, void *, struct error *err)
{
	const char *path = dl_kmod_module_get_path(module);
	int ret;

	if (!path)
		return set_not_installed_error(module, err);
	if (load_dependencies(module, err))
		return error_prefix(err, "dependency of %s", path);
	ret = dl_kmod_module_insert_module(module, 0, nullptr);
	if (ret && ret != -EEXIST)
		return error_set_errno(err, -ret, "cannot load %s", path);
	return 0;
}

int kernel_module_prepare_reload(const char *name, struct error *err)
{
	return call_with_module(name, prepare_reload, nullptr, err);
}

static int unload_module(struct kmod_module *module, void *, struct error *err)
{
	int ret = dl_kmod_module_remove_module(module, 0);

	if (!ret)
		return 0;
	return error_set_failed(err, "cannot unload module %s: %s",
				dl_kmod_module_get_name(module),
				ret == -EWOULDBLOCK ? "the module is in use" :
						      strerror(-ret));
}

int kernel_module_unload(const char *name, struct error *err)
{
	return call_with_module(name, unload_module, nullptr, err);
}
