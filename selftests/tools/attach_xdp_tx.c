// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: attach_xdp_tx DEVICE PIN_PATH
 *
 * Attach a program that only returns XDP_TX to DEVICE, in native mode. It stays
 * attached until PIN_PATH, a new file in a BPF filesystem, is deleted.
 */
#include <err.h>
#include <linux/bpf.h>
#include <linux/if_link.h>
#include <net/if.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Run @command, and clear @attr for the next one. */
static int call_bpf(enum bpf_cmd command, union bpf_attr *attr,
		    const char *command_name)
{
	int result = (int)syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (result < 0)
		err(EXIT_FAILURE, "%s", command_name);
	memset(attr, 0, sizeof(*attr));
	return result;
}

int main(int argc, char **argv)
{
	static const struct bpf_insn instructions[] = {
		{ .code = BPF_ALU64 | BPF_MOV, .imm = XDP_TX },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr attr = {};
	unsigned int ifindex;
	int fd;

	if (argc != 3)
		errx(EXIT_FAILURE, "usage: attach_xdp_tx DEVICE PIN_PATH");
	ifindex = if_nametoindex(argv[1]);
	if (!ifindex)
		err(EXIT_FAILURE, "device %s", argv[1]);

	attr.prog_type = BPF_PROG_TYPE_XDP;
	attr.insns = (uintptr_t)instructions;
	attr.insn_cnt = sizeof(instructions) / sizeof(*instructions);
	attr.license = (uintptr_t)"GPL";
	fd = call_bpf(BPF_PROG_LOAD, &attr, "BPF_PROG_LOAD");

	attr.link_create.prog_fd = fd;
	attr.link_create.target_ifindex = ifindex;
	attr.link_create.attach_type = BPF_XDP;
	attr.link_create.flags = XDP_FLAGS_DRV_MODE;
	fd = call_bpf(BPF_LINK_CREATE, &attr, "BPF_LINK_CREATE");

	attr.bpf_fd = fd;
	attr.pathname = (uintptr_t)argv[2];
	call_bpf(BPF_OBJ_PIN, &attr, "BPF_OBJ_PIN");
	return EXIT_SUCCESS;
}
