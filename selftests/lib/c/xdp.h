/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Attaches the XDP program to the tap devices. Every function terminates the
 * test case if it fails.
 */
#ifndef TEST_XDP_H
#define TEST_XDP_H

/*
 * Loading is slow, so a test's main process does it for all of its cases. The
 * module then cannot be unloaded.
 */
void xdp_load(void);
/* Loads the program if necessary, and attaches it in native mode. */
void xdp_attach(const char *device);

#endif /* TEST_XDP_H */
