/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Loads a shared library on first use. Few commands need libbpf, libkmod or
 * libnftables, and linking them would more than double the start-up time of
 * every other command.
 */
#ifndef _RINGLB_LIB_UTIL_SHARED_LIBRARY_H
#define _RINGLB_LIB_UTIL_SHARED_LIBRARY_H

#include "lib/util/error.h"

struct shared_function {
	const char *name;
	void *pointer; /* the address of the function pointer to set */
};

/*
 * Apply both macros to a list of function names. The first defines the pointer
 * dl_NAME, with the type from the library's header, and the second expands to
 * the matching struct shared_function.
 */
#define SHARED_FUNCTION_POINTER(name) static typeof(name) *dl_##name;
#define SHARED_FUNCTION_ENTRY(name) { #name, &dl_##name },

/* Sets the pointers of @functions. The library stays loaded until exit. */
[[nodiscard]] int shared_library_load(const char *soname,
				      const struct shared_function *functions,
				      size_t function_count, struct error *err);

#endif /* _RINGLB_LIB_UTIL_SHARED_LIBRARY_H */
