// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: xdp_pass DEVICE
 *
 * Attaches an XDP program that passes every frame. It has the name of ringlb's
 * program, so the name alone does not distinguish the two.
 */
#include <err.h>
#include <linux/bpf.h>
#include <net/if.h>
#include <ringlb/xdp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/xdp/program.h"

int main(int argc, char **argv)
{
	static const struct bpf_insn instructions[] = {
		{ .code = BPF_ALU | BPF_MOV | BPF_K, .imm = XDP_PASS },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	struct error error;
	union bpf_attr attr;
	int fd;

	if (argc != 2)
		errx(1, "usage: xdp_pass DEVICE");
	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_XDP;
	attr.insns = (uintptr_t)instructions;
	attr.insn_cnt = ARRAY_SIZE(instructions);
	attr.license = (uintptr_t)"GPL";
	strcpy(attr.prog_name, RINGLB_XDP_PROGRAM_NAME);
	fd = syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
	if (fd < 0)
		err(1, "BPF_PROG_LOAD");
	if (xdp_program_attach(fd, if_nametoindex(argv[1]), &error))
		errx(1, "%s: %s", argv[1], error.message);
	return 0;
}
