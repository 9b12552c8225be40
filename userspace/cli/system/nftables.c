// SPDX-License-Identifier: GPL-2.0
/* Reads and changes the nftables ruleset through libnftables. */
#include "cli/system/nftables.h"

#include <errno.h>
#include <linux/netlink.h>
#include <nftables/libnftables.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/util/shared_library.h"

/* clang-format off */
#define LIBNFTABLES_FUNCTIONS(X)	\
	X(nft_ctx_buffer_error)		\
	X(nft_ctx_buffer_output)	\
	X(nft_ctx_free)			\
	X(nft_ctx_get_error_buffer)	\
	X(nft_ctx_get_output_buffer)	\
	X(nft_ctx_new)			\
	X(nft_ctx_output_set_flags)	\
	X(nft_run_cmd_from_buffer)
/* clang-format on */

LIBNFTABLES_FUNCTIONS(SHARED_FUNCTION_POINTER)

static const struct shared_function libnftables_functions[] = {
	LIBNFTABLES_FUNCTIONS(SHARED_FUNCTION_ENTRY) /* one for each pointer */
};

/* nft_ctx_new() calls exit() if it cannot open this type of socket. */
static int check_netfilter_socket(struct error *err)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER);

	if (fd < 0)
		return error_set_errno(
			err, errno, "cannot open a netfilter netlink socket");
	close(fd);
	return 0;
}

static int run_in_context(struct nft_ctx *context, const char *commands,
			  json_t **listing, struct error *err)
{
	json_error_t json_error;
	const char *message;

	if (dl_nft_ctx_buffer_output(context) ||
	    dl_nft_ctx_buffer_error(context))
		return error_set_no_memory(err);
	if (listing)
		dl_nft_ctx_output_set_flags(context, NFT_CTX_OUTPUT_JSON);
	if (dl_nft_run_cmd_from_buffer(context, commands)) {
		/* The lines after the first quote the command that failed. */
		message = dl_nft_ctx_get_error_buffer(context);
		return error_set_failed(err, "nftables: %.*s",
					(int)strcspn(message, "\n"), message);
	}
	if (!listing)
		return 0;
	*listing = json_loads(dl_nft_ctx_get_output_buffer(context), 0,
			      &json_error);
	if (!*listing)
		return error_set_failed(err, "nftables: invalid JSON: %s",
					json_error.text);
	return 0;
}

/*
 * A context's socket belongs to one network namespace, so each call creates a
 * context. Stores the output in @listing, unless that is null.
 */
static int run_commands(const char *commands, json_t **listing,
			struct error *err)
{
	struct nft_ctx *context;
	int ret;

	if (shared_library_load("libnftables.so.1", libnftables_functions,
				ARRAY_SIZE(libnftables_functions), err) ||
	    check_netfilter_socket(err))
		return -1;
	context = dl_nft_ctx_new(NFT_CTX_DEFAULT);
	if (!context)
		return error_set_no_memory(err);
	ret = run_in_context(context, commands, listing, err);
	dl_nft_ctx_free(context);
	return ret;
}

int nftables_run_commands(const char *commands, struct error *err)
{
	return run_commands(commands, nullptr, err);
}

int nftables_list_ruleset(json_t **listing, struct error *err)
{
	*listing = nullptr;
	return run_commands("list ruleset", listing, err);
}
