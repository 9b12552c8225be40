// SPDX-License-Identifier: GPL-2.0
/* Runs ip, tc, nft and modprobe, and writes to /proc and /sys. */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system.h"

/* Runs the program @argv with @input on its standard input. */
static void run_program(char *const argv[], const char *input)
{
	int fd = memfd_create("input", MFD_CLOEXEC), status;
	posix_spawn_file_actions_t actions;
	pid_t pid;

	if (pwrite(fd, input, strlen(input), 0) < 0)
		err(1, "memfd");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
	if (posix_spawnp(&pid, argv[0], &actions, nullptr, argv, environ) ||
	    waitpid(pid, &status, 0) < 0 || status)
		errx(1, "%s failed with input: %s", argv[0], input);
	posix_spawn_file_actions_destroy(&actions);
	close(fd);
}

static void run_formatted(char *const argv[], const char *format, va_list args)
{
	char input[4096];

	vsnprintf(input, sizeof(input), format, args);
	run_program(argv, input);
}

void run_ip_batch(const char *format, ...)
{
	va_list args;

	va_start(args);
	run_formatted((char *[]){ "ip", "-batch", "-", nullptr }, format, args);
	va_end(args);
}

void run_ip_family_batch(bool v6, const char *format, ...)
{
	va_list args;

	va_start(args);
	run_formatted((char *[]){ "ip", v6 ? "-6" : "-4", "-batch", "-",
				  nullptr },
		      format, args);
	va_end(args);
}

void run_tc_batch(const char *format, ...)
{
	va_list args;

	va_start(args);
	run_formatted((char *[]){ "tc", "-batch", "-", nullptr }, format, args);
	va_end(args);
}

void run_nft(const char *format, ...)
{
	va_list args;

	va_start(args);
	run_formatted((char *[]){ "nft", "-f", "-", nullptr }, format, args);
	va_end(args);
}

void load_kernel_module(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	if (access(path, F_OK))
		run_program((char *[]){ "modprobe", (char *)name, nullptr },
			    name);
}

void write_kernel_file(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, value, strlen(value)) < 0)
		err(1, "cannot write '%s' to %s", value, path);
	close(fd);
}

void set_net_sysctl(const char *name, const char *value)
{
	char path[128];

	snprintf(path, sizeof(path), "/proc/sys/net/%s", name);
	write_kernel_file(path, value);
}

int open_socket(int type)
{
	int fd = socket(AF_INET6, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const struct linger linger = { .l_onoff = 1 };

	if (fd < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)))
		err(1, "socket");
	return fd;
}
