// SPDX-License-Identifier: GPL-2.0
/* Resolves the functions of a shared library with dlopen() and dlsym(). */
#include "lib/util/shared_library.h"

#include <dlfcn.h>

int shared_library_load(const char *soname,
			const struct shared_function *functions,
			size_t function_count, struct error *err)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_NODELETE);
	int ret = 0;

	if (!library)
		return error_set_failed(err, "cannot load library %s",
					dlerror() ?: soname);
	for (size_t i = 0; !ret && i < function_count; i++) {
		void *address = dlsym(library, functions[i].name);

		if (address)
			memcpy(functions[i].pointer, &address, sizeof(address));
		else
			ret = error_set_failed(err,
					       "library %s has no function %s",
					       soname, functions[i].name);
	}
	dlclose(library);
	return ret;
}
