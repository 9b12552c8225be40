// SPDX-License-Identifier: GPL-2.0
/*
 * Stubs that fail with EPERM, so that a fuzzed input cannot affect the host.
 * The Makefile compiles the code under test with each NAME below defined as
 * sandbox_NAME. A library's own calls are not redirected, so a library that can
 * change the host needs a stub for its constructor.
 */
#include <errno.h>

#define DEFINE_STUB(type, name, result) \
	type sandbox_##name(void)       \
	{                               \
		errno = EPERM;          \
		return result;          \
	}                               \
	type sandbox_##name(void)

#define STUB(name) DEFINE_STUB(int, name, -1)
#define STUB_POINTER(name) DEFINE_STUB(void *, name, nullptr)

STUB_POINTER(dlopen);
STUB_POINTER(evconnlistener_new_bind);
STUB_POINTER(fopen);
STUB_POINTER(freopen);
STUB_POINTER(kmod_new);
STUB_POINTER(nft_ctx_new);
STUB_POINTER(opendir);
STUB_POINTER(popen);
STUB_POINTER(setmntent);
STUB(creat);
STUB(fork);
STUB(genl_connect);
STUB(getaddrinfo);
STUB(glob);
STUB(kill);
STUB(mkdir);
STUB(mkostemp);
STUB(mkstemp);
STUB(nl_connect);
STUB(open);
STUB(openat);
STUB(posix_spawn);
STUB(posix_spawnp);
STUB(rename);
STUB(rmdir);
STUB(setns);
STUB(socket);
STUB(system);
STUB(unlink);
