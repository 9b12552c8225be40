// SPDX-License-Identifier: GPL-2.0
/* Builds the XDP program from instructions, and attaches it over rtnetlink. */
#include "lib/xdp/program.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <ringlb/xdp.h>
#include <unistd.h>

#include "lib/netlink/device.h"
#include "lib/netlink/exchange.h"
#include "lib/util/shared_library.h"

/* clang-format off */
#define LIBBPF_FUNCTIONS(X)			\
	X(bpf_btf_get_fd_by_id)			\
	X(bpf_btf_get_next_id)			\
	X(bpf_obj_get_info_by_fd)		\
	X(bpf_prog_get_fd_by_id)		\
	X(bpf_prog_load)			\
	X(btf__find_by_name_kind)		\
	X(btf__free)				\
	X(btf__load_from_kernel_by_id_split)	\
	X(libbpf_set_print)
/* clang-format on */

LIBBPF_FUNCTIONS(SHARED_FUNCTION_POINTER)

static const struct shared_function libbpf_functions[] = {
	LIBBPF_FUNCTIONS(SHARED_FUNCTION_ENTRY) /* one for each pointer */
};

/* Index 0 of a program's fd_array stands for the BTF of vmlinux. */
constexpr int MODULE_BTF_INDEX = 1;
/* An upper bound for every release's program, after the verifier's rewrites. */
constexpr size_t MAX_INSTRUCTION_COUNT = 64;

struct btf_ids {
	u32 vmlinux, module;
};

static int load_libbpf(struct error *err)
{
	if (shared_library_load("libbpf.so.1", libbpf_functions,
				ARRAY_SIZE(libbpf_functions), err))
		return -1;
	/* libbpf would print each error that it also returns. */
	dl_libbpf_set_print(nullptr);
	return 0;
}

static int set_bpf_error(struct error *err, int code, const char *operation)
{
	if (code != EPERM)
		return error_set_errno(err, code, "cannot %s", operation);
	error_set(
		err, STATUS_FAILED, 0,
		"permission denied: XDP requires root, or CAP_SYS_ADMIN and CAP_NET_ADMIN on the host");
	err->code = code;
	return -1;
}

/* Stores @id in @ids if it identifies the BTF of vmlinux or of the module. */
static void match_btf_id(u32 id, struct btf_ids *ids)
{
	char name[64] = "";
	struct bpf_btf_info info = { .name = (uintptr_t)name,
				     .name_len = sizeof(name) };
	int fd = dl_bpf_btf_get_fd_by_id(id);
	u32 info_size = sizeof(info);

	if (fd < 0)
		return;
	if (!dl_bpf_obj_get_info_by_fd(fd, &info, &info_size) &&
	    info.kernel_btf) {
		if (!strcmp(name, "vmlinux"))
			ids->vmlinux = id;
		else if (!strcmp(name, "ringlb"))
			ids->module = id;
	}
	close(fd);
}

/* An unloaded module's BTF can still exist, so the highest ID takes effect. */
static int find_btf_ids(struct btf_ids *ids, struct error *err)
{
	u32 id = 0;
	int ret;

	*ids = (struct btf_ids){};
	while (!(ret = dl_bpf_btf_get_next_id(id, &id)))
		match_btf_id(id, ids);
	if (ret != -ENOENT)
		return set_bpf_error(err, -ret, "list the kernel's BTF");
	if (!ids->vmlinux || !ids->module)
		return error_set_failed(
			err,
			"the ringlb module has no BTF, which XDP requires: rebuild it with pahole installed, against kernel headers that include vmlinux");
	return 0;
}

/* Returns the BTF type ID of the module's kfunc, or -1. */
static int find_kfunc(const struct btf_ids *ids, struct error *err)
{
	struct btf *base, *module = nullptr;
	int type_id;

	base = dl_btf__load_from_kernel_by_id_split(ids->vmlinux, nullptr);
	if (base)
		module =
			dl_btf__load_from_kernel_by_id_split(ids->module, base);
	if (!module) {
		type_id =
			error_set_errno(err, errno, "cannot read the BTF of %s",
					base ? "the ringlb module" : "vmlinux");
	} else {
		type_id = dl_btf__find_by_name_kind(module, RINGLB_XDP_KFUNC,
						    BTF_KIND_FUNC);
		if (type_id < 0)
			type_id = error_set_failed(
				err,
				"the BTF of the ringlb module has no function " RINGLB_XDP_KFUNC);
	}
	dl_btf__free(module);
	dl_btf__free(base);
	return type_id;
}

/* Returns the verifier's error message, which precedes its statistics. */
static const char *find_verifier_error(char *log)
{
	const char *message = "", *line;

	while ((line = strtok_r(log, "\n", &log)) &&
	       strncmp(line, "processed ", strlen("processed ")))
		message = line;
	return message;
}

static int load_instructions(int btf_fd, int kfunc_id, struct error *err)
{
	/* XDP_PASS and XDP_TX execute only the first three instructions. */
	const struct bpf_insn instructions[] = {
		/* w0 = ringlb_xdp_process(r1) */
		{ .code = BPF_JMP | BPF_CALL,
		  .src_reg = BPF_PSEUDO_KFUNC_CALL,
		  .off = MODULE_BTF_INDEX,
		  .imm = kfunc_id },
		/* if (w0 >= 0) return w0 */
		{ .code = BPF_JMP32 | BPF_JSLT | BPF_K,
		  .dst_reg = BPF_REG_0,
		  .off = 1 },
		{ .code = BPF_JMP | BPF_EXIT },
		/* return bpf_redirect(-w0, 0) */
		{ .code = BPF_ALU | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_0 },
		{ .code = BPF_ALU | BPF_NEG, .dst_reg = BPF_REG_1 },
		{ .code = BPF_ALU | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_redirect },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	const int fd_array[] = { [MODULE_BTF_INDEX] = btf_fd };
	struct bpf_prog_load_opts options;
	char log[4096] = "";
	const char *message;
	int fd;

	/* libbpf requires the padding to be zero. */
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.expected_attach_type = BPF_XDP;
	options.prog_flags = BPF_F_XDP_HAS_FRAGS;
	options.fd_array = fd_array;
	options.log_buf = log;
	options.log_size = sizeof(log);
	fd = dl_bpf_prog_load(BPF_PROG_TYPE_XDP, RINGLB_XDP_PROGRAM_NAME, "GPL",
			      instructions, ARRAY_SIZE(instructions), &options);
	if (fd >= 0)
		return fd;
	/* The log has no error if a later step, such as the JIT, has failed. */
	message = find_verifier_error(log);
	if (!message[0])
		return set_bpf_error(err, -fd, "load the XDP program");
	return error_set_failed(
		err, "the verifier rejected the XDP program: %s", message);
}

int xdp_program_load(struct error *err)
{
	int kfunc_id, btf_fd, program_fd;
	struct btf_ids ids;

	if (load_libbpf(err) || find_btf_ids(&ids, err))
		return -1;
	kfunc_id = find_kfunc(&ids, err);
	if (kfunc_id < 0)
		return -1;
	btf_fd = dl_bpf_btf_get_fd_by_id(ids.module);
	if (btf_fd < 0)
		return set_bpf_error(err, -btf_fd, "open the module's BTF");
	program_fd = load_instructions(btf_fd, kfunc_id, err);
	close(btf_fd);
	return program_fd;
}

/* The kernel makes the change only if the current program is @expected_fd. */
static int replace_program(u32 ifindex, int expected_fd, int new_fd,
			   struct error *err)
{
	struct ifinfomsg header = { .ifi_index = ifindex };
	struct nl_msg *request = exchange_create_request(
		RTM_SETLINK, 0, &header, sizeof(header), err);
	struct nlattr *nest;

	if (!request)
		return -1;
	nest = nla_nest_start(request, IFLA_XDP);
	nla_put_s32(request, IFLA_XDP_FD, new_fd);
	nla_put_s32(request, IFLA_XDP_EXPECTED_FD, expected_fd);
	nla_put_u32(request, IFLA_XDP_FLAGS,
		    XDP_FLAGS_DRV_MODE | XDP_FLAGS_REPLACE);
	nla_nest_end(request, nest);
	return exchange_run(NETLINK_ROUTE, request, nullptr, nullptr, err);
}

int xdp_program_attach(int program_fd, u32 ifindex, struct error *err)
{
	return replace_program(ifindex, -1, program_fd, err);
}

/* ringlb's program has its name, uses no map, and calls a kfunc. */
static bool is_ringlb_program(int fd)
{
	struct bpf_insn instructions[MAX_INSTRUCTION_COUNT] = {};
	struct bpf_prog_info info;
	u32 info_size = sizeof(info);

	memset(&info, 0, sizeof(info));
	info.xlated_prog_insns = (uintptr_t)instructions;
	info.xlated_prog_len = sizeof(instructions);
	if (dl_bpf_obj_get_info_by_fd(fd, &info, &info_size) ||
	    strcmp(info.name, RINGLB_XDP_PROGRAM_NAME) || info.nr_map_ids)
		return false;
	/* With bpf_jit_harden, the kernel can withhold the instructions. */
	if (!info.xlated_prog_insns)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++)
		if (instructions[i].code == (BPF_JMP | BPF_CALL) &&
		    instructions[i].src_reg == BPF_PSEUDO_KFUNC_CALL)
			return true;
	return false;
}

/* Sets @fd to -1 unless @program_id exists and is ringlb's. */
static int open_ringlb_program(u32 program_id, int *fd, struct error *err)
{
	int ret;

	*fd = -1;
	if (!program_id)
		return 0;
	if (load_libbpf(err))
		return -1;
	ret = dl_bpf_prog_get_fd_by_id(program_id);
	if (ret == -ENOENT)
		return 0;
	if (ret < 0)
		return set_bpf_error(err, -ret, "open an XDP program");
	if (is_ringlb_program(ret))
		*fd = ret;
	else
		close(ret);
	return 0;
}

int xdp_program_identify(u32 program_id, bool *is_ringlb, struct error *err)
{
	int fd, ret = open_ringlb_program(program_id, &fd, err);

	*is_ringlb = fd >= 0;
	if (fd >= 0)
		close(fd);
	return ret;
}

int xdp_program_detach(u32 ifindex, struct error *err)
{
	struct device device;
	int fd, ret;

	if (device_get(ifindex, &device, err) ||
	    open_ringlb_program(device.native_program_id, &fd, err))
		return -1;
	if (fd < 0)
		return 0;
	ret = replace_program(ifindex, fd, -1, err);
	close(fd);
	return ret;
}
