/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Evaluates one nftables rule for a packet of a service. The client's address
 * and interface are unknown, so a match has three values.
 */
#ifndef _RINGLB_CLI_DOCTOR_RULE_EVAL_H
#define _RINGLB_CLI_DOCTOR_RULE_EVAL_H

#include <netinet/tcp.h>

#include "cli/doctor/ruleset.h"
#include "lib/model/config.h"

/* Ordered, so that AND is the minimum and OR is the maximum. */
enum match : u8 {
	MATCH_NO,
	MATCH_MAYBE,
	MATCH_YES,
};

enum verdict : u8 {
	VERDICT_CONTINUE,
	VERDICT_ACCEPT,
	VERDICT_DROP, /* or reject */
	VERDICT_DNAT, /* or redirect */
	VERDICT_SNAT,
	VERDICT_MASQUERADE,
	VERDICT_QUEUE,
	VERDICT_JUMP,
	VERDICT_GOTO,
	VERDICT_RETURN,
};

/* A change to the packet, after which evaluation continues. */
enum mangling : u8 {
	MANGLING_NONE,
	MANGLING_MSS,
	MANGLING_OTHER, /* of a header field or a mark */
};

/* The values of "ct state". */
enum ct_state : u8 {
	CT_INVALID = 1,
	CT_ESTABLISHED = 2,
	CT_NEW = 8,
};

struct simulated_packet {
	const struct service *service;
	u8 tcp_flags; /* TH_* */
	enum ct_state ct_state;
	/* Each of these four is null if it is unknown. */
	const struct vip *source, *destination;
	const char *input_interface, *output_interface;
};

struct rule_result {
	enum match match;
	enum verdict verdict; /* if the rule matches */
	enum mangling mangling; /* if the rule matches */
	const char *target_chain; /* of VERDICT_JUMP and VERDICT_GOTO */
	/* The rule selects by an address or port that the packet is known to have. */
	bool selects_service;
	bool tests_ct_state;
	/* A later entry of the rule's verdict map can match too. */
	bool has_next_entry;
};

/* The first packet of a flow, as a client sends it. */
static inline struct simulated_packet
make_first_packet(const struct service *service)
{
	return (struct simulated_packet){ .service = service,
					  .tcp_flags = TH_SYN,
					  .ct_state = CT_NEW,
					  .destination = &service->vip };
}

static inline enum match intersect_matches(enum match a, enum match b)
{
	return a < b ? a : b;
}

/* Of a verdict map's entries that can match, uses the one at @entry_index. */
struct rule_result rule_evaluate(const struct ruleset *ruleset, json_t *rule,
				 const struct simulated_packet *packet,
				 u32 entry_index);

#endif /* _RINGLB_CLI_DOCTOR_RULE_EVAL_H */
