/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Configures the current network namespace and the kernel. Every function
 * terminates the test case if it fails.
 */
#ifndef TEST_SYSTEM_H
#define TEST_SYSTEM_H

[[gnu::format(printf, 1, 2)]] void run_ip_batch(const char *format, ...);
/* For the commands that do not take the family from an address, like "rule". */
[[gnu::format(printf, 2, 3)]] void run_ip_family_batch(bool v6,
						       const char *format, ...);
[[gnu::format(printf, 1, 2)]] void run_tc_batch(const char *format, ...);
[[gnu::format(printf, 1, 2)]] void run_nft(const char *format, ...);
/* Writes to an existing file, in one write(). */
void write_kernel_file(const char *path, const char *value);
/* @name is relative to /proc/sys/net. */
void set_net_sysctl(const char *name, const char *value);
/*
 * Opens a non-blocking AF_INET6 socket. Closing it resets any connection, which
 * would otherwise keep the namespace, and its XDP program, for minutes.
 */
int open_socket(int type);
/* Runs modprobe, unless the module @name is already loaded. */
void load_kernel_module(const char *name);

/* Replaces the nftables ruleset with one chain that has one rule. */
#define SET_FIREWALL_RULE(hook, priority, rule)                                  \
	run_nft("flush ruleset; table inet t { chain c { type filter hook " hook \
		" priority " priority "; " rule "; }; }")

#endif /* TEST_SYSTEM_H */
